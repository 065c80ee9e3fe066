"""Writes thesis.md: the thesis's results beside ours. Only the thesis's own figures are written down here."""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import fill

from footage import DATA
from mien import Analyzer
from mien.aam.fitter import Fitter, without_search
from mien.pipeline.model import Model
from mien.training.cascade import measure
from thesis_fits import PER_CLASS, TASKS, Experiments
from thesis_people import Rate, accepted, identified, london, orl
from thesis_pose import PROBLEMS, pose_rates

PAGE = Path(__file__).with_suffix(".md")

# Table 6.3: syntheses, texture similarity and gender rate. It has no row for the grid.
OPTIMISERS = {
    "predicted-gradient": ("28.3", "0.928", "87.5%"),
    "gradient-descent": ("3750", "0.904", "85.1%"),
    "sampling": ("3110", "0.954", "92.4%"),
    "grid-sampling": ("", "", ""),
    "simplex": ("299", "0.963", "93.2%"),
}
# Table 6.24: classes, and the rates with PCA and NMF.
FACTORISATIONS = {
    "Gender": (2, "94.6%", "92.5%"),
    "Expression": (4, "79.7%", "74.8%"),
    "Head pose": (15, "68.1%", "48.8%"),
    "Age class": (4, "52.1%", "46.1%"),
    "Under 20": (2, "71.5%", "68.7%"),
}


def introduction() -> list[str]:
    return [
        "# The thesis and mien",
        """`python benchmarks/thesis.py` measures the prebuilt model and writes this page. The thesis's sets (AR,
        NIFace1) are studio portraits. Ours are mostly everyday photos, always from a test split unless a row says
        otherwise, so compare the order within a column and not the figures across a row. The thesis searches from
        the mean face; mien searches from a regression's answer, which leaves the optimiser far less to do.""",
    ]


def eyes(model: Model) -> list[str]:
    ours = measure(model.bundle, DATA, "test")
    rows = [["Thesis, on FERET's studio portraits", "", "98.5%"]]
    rows.append(["mien, on `300w`", percent(ours["heads_found"]), percent(ours["eyes_within_5_px"])])
    return [
        "## Eye localiser (chapter 3)",
        table("Cascade, Heads found, Eyes within 5 px", rows),
        "[The cascade's page](../docs/cascade.md#measuring) has the scale.",
    ]


def optimisers(model: Model, experiments: Experiments) -> list[str]:
    def fit(fitter: Fitter) -> list[str]:
        return "{syntheses:.0f} {similarity:.3f} {error:.2f} {ms:.2f}".format(**experiments.landmarks(fitter)).split()

    rows = [
        [
            f"`{name}`",
            *theirs,
            *fit(model.fitter_for(name)),
            *(percent(experiments.gender(s, name)) for s in ("london", "fairface")),
        ]
        for name, theirs in OPTIMISERS.items()
    ]
    rows.append(["No search", "", "", "", *fit(model.fitter.using(without_search)), "", ""])
    return [
        "## Optimisers (table 6.3)",
        table(
            "Optimiser, Thesis: syntheses, Similarity, Gender, "
            "mien: syntheses, Similarity, Error, ms, Gender on `london`, On `fairface`",
            rows,
        ),
        """Syntheses, similarity, error and time are means over `300w`. The error is in percent of the distance between
        the outer eye corners. The time is for the whole fit after the start network, on one core of the machine
        named in [figures.md](../docs/figures.md).
        [Our similarity](../docs/architecture.md#quality-measures) fixes the textures' brightness, so its scale differs.
        `sampling` is the Monte-Carlo kind. The thesis cross-validates gender on 1,012 AR pictures with no person on
        both sides. Our rates come from one SVM that reads only landmarks and coefficients, on the frontal portraits of
        `london` and the 80 px crops of `fairface`; the SVM that mien serves reads a learned descriptor too.""",
    ]


def factorisations(experiments: Experiments, pca: Fitter, nmf: Fitter) -> list[str]:
    rows = [
        [
            f"{name} ({classes})",
            *theirs,
            f"`{TASKS[name].set}`",
            *(percent(experiments.by_svm(f, TASKS[name])) for f in (pca, nmf)),
        ]
        for name, (classes, *theirs) in FACTORISATIONS.items()
    ]
    fits = [experiments.landmarks(fitter) for fitter in (pca, nmf)]
    rows.append(["Texture similarity", "", "", "`300w`", *(f"{fit['similarity']:.3f}" for fit in fits)])
    rows.append(["Landmark error", "", "", "`300w`", *(f"{fit['error']:.2f}" for fit in fits)])
    return [
        "## PCA against NMF (table 6.24)",
        table("Task (the thesis's classes), Thesis: PCA, NMF, mien: set, PCA, NMF", rows),
        f"""Both of our models learn from `300w` with the same numbers of modes, and each runs its own search. An SVM
        then learns from the coefficients alone, on at most {PER_CLASS:,} faces a class, and our rates are means over
        the classes. `ferplus` has five expressions in 48 px crops. The poses are five yaws within 30° at three pitches
        30° apart, as people were told to look. The thesis's gender and expression rates here allow a person on both
        sides, and its ages are FG-NET's.""",
    ]


def class_models(experiments: Experiments, fitter: Fitter) -> list[str]:
    ways = experiments.by_class_models, experiments.by_svm
    rows = [[name, f"`{task.set}`", *(percent(way(fitter, task)) for way in ways)] for name, task in TASKS.items()]
    return [
        "## Class-specific models against SVMs (6.1.1)",
        table("Task, Set, One model for each class, SVM on the coefficients", rows),
        """The thesis expects class-specific models to fail on gender, expression and age, and uses them only to tell
        which side a head is turned to, with 98.9% right. Ours learn from the same faces as the SVMs, at the landmarks
        that the shared fit finds. The class whose model reaches the highest texture similarity wins.""",
    ]


def identification(model: Model) -> list[str]:
    enrolled = london("neutral")
    searches = [
        (
            f"`london`: {len(enrolled)} neutral fronts",
            "Smiling fronts of people new to the model",
            enrolled,
            london("smiling", "test"),
        ),
        ("The same", "Every smiling front", enrolled, london("smiling")),
        ("`orl`: five pictures each of 40 people", "Their other five", orl("train", "validation"), orl("test")),
    ]
    rows = [[gallery, probes, counted(identified(model, *samples))] for gallery, probes, *samples in searches]
    pairs = {
        "`london`, neutral and smiling fronts": london("neutral", "test") + london("smiling", "test"),
        "`fgnet`, on different days": DATA.load("test", "fgnet"),
    }
    return [
        "## Identification (table 6.7)",
        """The thesis names 58.3% of AR pictures rightly among 120 people, 14 days after enrolment, and 67.9% once the
        20 hardest people are left out. A person's pictures in `london` come from one sitting, which is easier. mien
        compares a network's embedding, not the coefficients.""",
        table("Enrolled, Probes, Named rightly", rows),
        """Only the first row is fully held out: the landmarks and the descriptor, from which the embedding starts,
        learned from the other people of `london`. `same_person` is measured on people that no part has seen. Peers
        are at most three years apart in age. **It is not for authentication.**""",
        table(
            "Set, True pairs accepted (peers), Strangers accepted (peers), Strangers accepted (all)",
            [[name, *map(counted, accepted(model, samples))] for name, samples in pairs.items()],
        ),
    ]


def poses(analyzer: Analyzer) -> list[str]:
    rows = [["Thesis: mirrored model", "±20°", "2,468", "68.1%", "89.8%", "75.6%", "94.8%", "98.9%"]]
    for pitch in 15, 30:
        count, systems = pose_rates(analyzer, pitch)
        rows += [[f"mien: {name}", f"±{pitch}°", str(count), *map(percent, rates)] for name, rates in systems.items()]
    return [
        "## Head pose (6.6.2.3)",
        table(", ".join(["System", "Pitches", "Pictures", *PROBLEMS]), rows),
        """The classes are five yaws 15° apart at three pitches. `pointing04` has no pitch of 20°, so both of its
        neighbours are shown. Its test split has two people, and its labels say where they were told to look. The
        mirrored model knows only heads that face the camera or the left, from model-labelled landmarks. It sees each
        picture and its mirror image, the higher texture similarity tells the side, and an SVM on the coefficients
        tells the nine poses of that side. The default's angles are rounded to the nearest class, with no offset
        removed. The side is scored on turned heads only.""",
    ]


def percent(value: float) -> str:
    return f"{value:.1f}%"


def counted(rate: Rate) -> str:
    return f"{rate.percent:.{1 if rate.percent >= 10 else 2}f}% of {rate.count:,}"


def table(header: str, rows: Iterable[list[str]]) -> str:
    names = header.split(", ")
    return "\n".join(f"| {' | '.join(row)} |" for row in [names, ["---"] * len(names), *rows])


def main() -> None:
    analyzer = Analyzer(device="cpu")
    model = analyzer.model
    experiments = Experiments(model)
    with TemporaryDirectory() as folder:
        pca, nmf = (experiments.retrained(method, Path(folder)) for method in ("pca", "nmf"))
    # Each section is a list of paragraphs and tables, in the thesis's order.
    sections = [
        introduction(),
        eyes(model),
        optimisers(model, experiments),
        factorisations(experiments, pca, nmf),
        class_models(experiments, pca),
        identification(model),
        poses(analyzer),
    ]
    blocks = [block for section in sections for block in section]
    wrapped = [b if b[0] == "|" else fill(" ".join(b.split()), 120, break_on_hyphens=False) for b in blocks]
    PAGE.write_text("\n\n".join(wrapped) + "\n")


if __name__ == "__main__":
    main()
