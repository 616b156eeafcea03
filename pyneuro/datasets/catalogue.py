"""The public data sets: where each comes from, who made it, and under what terms."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Dataset:
    """Files pinned by origin and checksum."""

    folder: str  # under PYNEURO_DATA, and under the cache
    origin: str  # the URL of the folder, at a fixed commit
    checksums: Mapping[str, str]  # SHA-256 by file name, in loading order
    credit: str
    licence: str
    format: Literal[
        "prolog", "tables", "tu", "planetoid", "idx", "triples", "countries", "folds", "clutrr", "graphlog"
    ] = "prolog"
    folds: "Dataset | None" = None  # published folds, where they have an origin of their own


def _github(repository: str, commit: str, folder: str = "") -> str:
    return f"https://raw.githubusercontent.com/{repository}/{commit}/{folder}".rstrip("/")


def _tu(
    name: str, authors: str, edges: str, graphs: str, labels: str, nodes: str, folds: str = ""
) -> Dataset:
    """A set of the TU Dortmund collection, from its files' checksums."""
    files = {"A": edges, "graph_indicator": graphs, "graph_labels": labels, "node_labels": nodes}
    published = Dataset(
        folder="tu/splits",
        origin=_github(
            "diningphil/gnn-comparison", "c524e97193e31195370efc2c3c344dd1d8f5c460", "data_splits/CHEMICAL"
        ),
        checksums={f"{name}_splits.json": folds},
        credit="Errica et al. (2020)",
        licence="None of their own; the repository that holds them is under GPL-3.0",
        format="folds",
    )
    return Dataset(
        folder=f"tu/{name}",
        origin=_github("sunfanyunn/InfoGraph", "1f286d5cc48c1ea142dd6fa9d9ef5a449a09cf08", f"data/{name}"),
        checksums={f"{name}_{part}.txt": checksum for part, checksum in files.items()},
        credit=f"{authors}; TU Dortmund collection, by Morris, Kriege, Kersting et al.",
        licence="None stated",
        format="tu",
        folds=published if folds else None,
    )


def _clutrr(file: str, checksum: str) -> Dataset:
    return Dataset(
        folder="clutrr",
        origin=_github("uclnlp/ctp", "8cd7e639024f2aa28bdae4783e940cad784580ae", "data/clutrr-emnlp"),
        checksums={file: checksum},
        credit="Sinha et al. (2019); files as distributed by Minervini et al. (2020)",
        licence="CC BY-NC 4.0: not for commercial use",
        format="clutrr",
    )


def _graphlog(world: str, folder: str, config: str, train: str, valid: str, test: str) -> Dataset:
    commit = "7d87fc12fa6e9593d7a9f608a69f1fd9a13e75f2"
    return Dataset(
        folder=f"graphlog/{world}",
        origin=_github("sluxsr/r5_graph_reasoning", commit, f"{folder}/data/{world}"),
        checksums={"config.json": config, "train.jsonl": train, "valid.jsonl": valid, "test.jsonl": test},
        credit="GraphLog, by Sinha et al. (2020); files, and the world re_0, by Lu et al. (2022)",
        licence="GraphLog is under CC BY-NC 4.0: not for commercial use",
        format="graphlog",
    )


def _ntp(folder: str) -> str:
    return _github("uclnlp/ntp", "23687f5ccbb089ed78b4bcef5d055091408ee8d2", f"data/{folder}")


def _triples(name: str, authors: str, train: str, dev: str, test: str) -> Dataset:
    return Dataset(
        folder=name,
        origin=_ntp(name),
        checksums={"train.nl": train, "dev.nl": dev, "test.nl": test},
        credit=f"{authors}, via Kemp et al. (2006) and Kok and Domingos (2007); "
        "splits by Rocktäschel and Riedel (2017)",
        licence="None stated; the repository that holds the files is under Apache-2.0",
        format="triples",
    )


def _countries(task: str, checksum: str) -> Dataset:
    shared = {
        "countries.nl": "774f97884d9776615e8653066367ecd7fef1631c555e264419744e1c85982f40",
        "regions.txt": "00e3e2495731f89bb8ad1e9d227c3955c7cc34bcb541f2b804a920f01e9d7bd9",
        "test.txt": "d30efe9cb6465b87ed31d12600b1f1041e235b14ec68beba923c7fcde45d6553",
        "countries_S1.nl": "8ad337dd817aaa827050cdbae123c2107a820e5dc9ef6797e1b538c9dce6c3d7",
    }
    return Dataset(
        folder="countries",
        origin=_ntp("countries"),
        checksums={f"countries_{task}.nl": checksum, **shared},
        credit="Bouchard et al. (2015), from mledoze/countries; tasks by Nickel et al. (2016); "
        "files by Rocktäschel and Riedel (2017)",
        licence="Derived from mledoze/countries, under ODbL 1.0",
        format="countries",
    )


CATALOGUE = {
    "mutagenesis": Dataset(
        folder="mutagenesis/prolog",
        origin=_github(
            "JoseCSantos/GILPS", "83f883d8bd56a58860a1486acc3afc8f69a4781e", "datasets/mutagenesis"
        ),
        checksums={
            "atom_bond.pl": "8022f1837ee440fbe8beb9f74bca926951f70c67702be764cbf208bb2c1dca2c",
            "examples.pl": "30d859d8f9fd725aa11529f95af1016f3cf32c70ee8a9459e6dd20ea9ade52b2",
            "logp.pl": "e62e18350177b833da1d36ac83685a762462c277efa76bd53f4908be3245b663",
            "lumo.pl": "4697e6184d58a42980d3bd3cbe724f27ef2c2a291082d5e4d6f9f906423d1761",
            "ring_struct.pl": "c8a3774ebf27cbf444875bc9fb84738a00cd2777814111ed182842d6d7478a98",
        },
        credit="Debnath et al. (1991); logical form by Srinivasan, Muggleton, King and Sternberg; "
        "files as distributed with Jose Santos's GILPS",
        licence="None stated by its authors. CTU Prague republishes the 188 molecules under CC0; "
        "GILPS is under the MIT licence",
    ),
    "MUTAG": _tu(
        "MUTAG",
        "Debnath et al.; Kriege and Mutzel",
        edges="d9656ca7493f3445d737c711710bb36fd432dddd1c0ea32e1d4713c86ebd28e2",
        graphs="7d520a4d6c7961c0cdeabe076d8fe27e795b6d373485c9a2b744987e560a2056",
        labels="a1518ea39ba3426bd42f57396b9c4baffe68e9adc718caeeab0119c6591a5f2c",
        nodes="678f429965490e84dd27713017538c995fc05d1621beac910848b600015ee863",
    ),
    "NCI1": _tu(
        "NCI1",
        "Wale and Karypis",
        edges="2c028eda59a5fe96e2265a63d9ac236901bd9a7dc658498be13cd704a703076d",
        graphs="ffe5acfa754b057d5ce0dc725c5aadb631628161886cc040d38c719635257dc5",
        labels="fae44681e70113f496256ae87eaac33b7836e3a97fe8e023933b84fde6a5c8a2",
        nodes="dc0a22b6cbff0c939de00373e823977ba32b358f560e4288d7602f7b51407ee2",
        folds="1c961b85422fb557edade036f614869bb996323efd21dbfa4b40ff1b80304924",
    ),
    "PROTEINS": _tu(
        "PROTEINS_full",
        "Borgwardt et al.; Dobson and Doig",
        edges="4c4b33e272fc95cac6d27ed6d5d12b9a852c8610e91fff59f8f0dbdd5a20df67",
        graphs="8d4ff1e852a5c28561e9bffb44cf9490bc552b13a3b6156dd12dc7f44e9afc4a",
        labels="c0ef9810c440775252872318d0c8adc385588e14bc4c47a2c34aa96ee3c7cdcd",
        nodes="f758e8ad3d6e3c026b50833d75f6f90735b94eb3345e4243707f495ca8afea8d",
        folds="785c4225474a5467427b704e424602e6a4b88ebd3463cf152d3ec82d2422cd6a",
    ),
    "countries_S1": _countries("S1", "8ad337dd817aaa827050cdbae123c2107a820e5dc9ef6797e1b538c9dce6c3d7"),
    "countries_S2": _countries("S2", "4bbcd6f3ced6193db8cf00540d4e468d6e5a2a0bd1381305866f36d00e0667a8"),
    "countries_S3": _countries("S3", "23fc9ee0a7b01a66d04e5f7efa571f361fb83b08a86ecbc1b0ff0d7df59b8053"),
    "nations": _triples(
        "nations",
        "Rummel",
        train="4b94175fb48f3b02fd2f55ebc85b282e64d0777d693f40742ab0cb949f0327c4",
        dev="b59db740845e6dd92f4a74dab548413f098d8f78cd7b2d9c4f314547ea4b7020",
        test="54119204056ba38de2ccacffe6ec642d8310ef0ad0b233d4ef52366d0eadf793",
    ),
    "kinship": _triples(
        "kinship",
        "Denham",
        train="82cee1296f5f783814d3ba06ffe7d127b20f091871da1c5f5adeb616f55da2d9",
        dev="7e70691d16e4309f01d9146fd5faa310e25bea61745de7e547d2ace36178aa52",
        test="bb8653395fccd90b1bd881ec0481ebde74f7452e2080f57f23ca90c1144f6117",
    ),
    "umls": _triples(
        "umls",
        "McCray",
        train="f1062c29976226206869ff88f586560470d0f923020e992359298dfdd714b075",
        dev="73bb25fb3c7c6a1e3f937696a6976ca6e2d46dabd8d3c4db9820fa54c25b9dbc",
        test="7b5b188f37fee2bdd2ea918eb2035bfe0013ea6586c52a9536e0f3af2bbd4076",
    ),
    "Cora": Dataset(
        folder="cora/planetoid",
        origin=_github("kimiyoung/planetoid", "af6abf468a772cc055bec88c52e4d6f51b7c37e3", "data"),
        checksums={
            "ind.cora.allx": "9419ba2f26f5c35243db64aba110e0f35a04851609e0dc5433450676ca6b8543",
            "ind.cora.ally": "2b998f5cc7fedc86e7f97ca2498f47a1ffc1462c29e2d578b23bf3f62b6e7d71",
            "ind.cora.tx": "b9afbaa4a400df991f6f02ef677e1e44da55ffc04801fd02f9e673987829226a",
            "ind.cora.ty": "41f5ac76596a1699cc33f53084a2419e92961c42bb75f36fc38e616d348532ad",
            "ind.cora.y": "94465c14eb53e04ca262198dcbb2521ee8af60fb3f3d546cd6ca24a511b0e7d1",
            "ind.cora.graph": "58f13302f39dde8852dad6fe6d15b89b077b6d7f837626bce671ef80344b383d",
            "ind.cora.test.index": "297ce89af2b51a6a194181c7dbe1796c6a1cf9cd9349a88383b1b1e227867875",
        },
        credit="McCallum et al.; this form by Sen et al.; split by Yang, Cohen and Salakhutdinov (2016)",
        licence="None stated for the data; the repository that holds them is under the MIT licence",
        format="planetoid",
    ),
    "CLUTRR-23": _clutrr(
        "data_089907f8.zip", "6b1ca22a4a48710124f15c848494db3c355373f931a6d4e09fea10b5cb569334"
    ),
    "CLUTRR-234": _clutrr(
        "data_db9b8f04.zip", "52571c7feb2dc628d6cd56cc9e03f2572d343fdccbbc5c7301caa02f12f1b7bd"
    ),
    "GraphLog-17": _graphlog(
        "world_17",
        "graphlog",
        config="9679aaa719e99a22035db6f96c409e8670b2bbcb62c7fedb816f44b16d00ce8f",
        train="0b477286f530ede87d546bba00df42c3966c87d66b28f8d9b60600cab08ea3ba",
        valid="da2a1e9d0295d5df190be768e98e436b2d3817e084ac26617d4917beecaa08db",
        test="d8ffe3aeb2e217eabd177e1b35e832b1ad8a9d9255273e9906392448a71ad0a1",
    ),
    "GraphLog-32": _graphlog(
        "world_32",
        "graphlog_augment",
        config="a5a721ce66ac6ec4c8632a7f361089d9a9bbd670d55fa145110f9e62cba0c3d9",
        train="249e90955a114c61a29bff3144045c08371ed40b5f4a1b362b8d2c6bf26633de",
        valid="0cc98136c5aed74e191c38ce7e22fc4e971765ef1a0595fb0cc870c1f4b91739",
        test="f11efda9de038dccf0bc5f6df51c7e94176edc494ddb261c06faca368e1bf8b1",
    ),
    "GraphLog-re_0": _graphlog(
        "re_0",
        "graphlog",
        config="ed9a4fc1a7d950ff64df619370328d613ea424b2cc5bd403ea90fec8326b2c72",
        train="8c21c8ff95c42171e212392364b5be356fabb86f4a91e2d29f7bb1feb9419646",
        valid="0c040f45432c3bd872f312fa40f9b3010db9359a4f866a75fb0007b308d40990",
        test="92946f2509460c064c6a503bf569390c8c36dcfee8d71aab9f5754e914973f6c",
    ),
    "MNIST": Dataset(
        folder="mnist",
        origin=_github("pmallari/MNIST", "cffbed29f2a5bd3b662ffe9cea7c07129fdad5d2"),
        checksums={
            "t10k-images-idx3-ubyte.gz": "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6",
            "t10k-labels-idx1-ubyte.gz": "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6",
        },
        credit="LeCun, Cortes and Burges",
        licence="None stated",
        format="idx",
    ),
    "f1": Dataset(
        folder="f1",
        origin=_github("Aiyabei/Formula-1", "cd2037dfaca4fd9985e75ab79e3027e78e581d56"),
        checksums={
            "circuits.csv": "d684322a73ea36af8196d8eace7f9385ddb41de4833aff9e183e903d14c68c92",
            "constructor_results.csv": "ea13f91684f3aa75c35241b72e85b614047133125403db1f17e00323b983c817",
            "constructor_standings.csv": "4e15f22496bda0dd0afc1fa38cda46a301c60140634a7ceba491ce8ed4398932",
            "constructors.csv": "5de791e777f9b4fe8ffdfd3204b7fc4f98c6f133daf0156617ec92ad3c52aacc",
            "driver_standings.csv": "6ac8f9fd43934a19f1750341806fd3c632e6e795b5491f7b15bad8355106127f",
            "drivers.csv": "9ae53ce496ec2868961a6ad06e6cad80f2802f8eb9787f769dd07d5d6bd9fa49",
            "qualifying.csv": "91ea0deedfabf980149e3a1bfe7faa6d30cff68bf6d0b7041819fe964553a344",
            "races.csv": "cf78c38b490a83b1ef256e2ae5a30ed52da212b4d978e4b609c326c4dec192da",
            "results.csv": "52cfdd67ef64589a272601500fad6351ace32bb8ff3d806df3c68eb35aeec9e5",
            "status.csv": "c36b1287f2421a288c38b0ce875d6ed04ff26bbda3e06db3d99e12197ea894aa",
        },
        credit="The Ergast database; tasks by Robinson et al. (2024), as RelBench's rel-f1",
        licence="CC BY-NC-SA 3.0, as Ergast announced for its database images: not for commercial use",
        format="tables",
    ),
}
