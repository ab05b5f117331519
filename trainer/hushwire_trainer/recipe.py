"""A recipe: the TOML file that says what `hushwire train` fits, and on which rows."""

import tomllib
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import Annotated, Literal, Self, TypeVar, get_args

from pydantic import (
    BaseModel,
    Field,
    PositiveFloat,
    ValidationError,
    field_validator,
    model_validator,
)

from hushwire.bundle.manifest import BLAME, VECTORS, VOCABULARY, Threshold
from hushwire.errors import HushwireError, explain
from hushwire.files.table import ReadOptions
from hushwire.schema import Schema
from hushwire_export.run import Preset

Name = Annotated[str, Field(pattern=r"^\w[\w.-]*$")]
_Settings = TypeVar("_Settings", bound=BaseModel)
PaperEncoder = Literal["cnn", "lstm", "gru", "bilstm", "bigru", "cnn_bilstm", "attention_bilstm"]
PAPER_ENCODERS: tuple[PaperEncoder, ...] = get_args(PaperEncoder)


class CorpusRecipe(ReadOptions):
    paths: tuple[Path, ...] = Field(min_length=1)
    credit: str = ""
    columns: dict[str, str] = {}
    """The column of each label whose column has another name."""
    where: dict[str, str] = {}
    weight: PositiveFloat = 1
    hold_out: float = Field(0.15, ge=0, lt=1)
    """The share of rows that no member trains on."""
    natural: bool | dict[str, str] = True
    """Whether this corpus has the rate of abuse that scores should be calibrated to. If it was
    enriched, the column values of those rows that do have that rate."""
    spans_column: str | None = None
    """Holds the offsets of each comment's abusive characters. The first label is then 1."""
    unlabelled: bool = False
    """Whether only its texts are read. They get their labels from `labelled` and from lessons."""
    model_written: bool = False


class Labelled(Schema):
    """Labels for comments of the corpora, stored by `text_hash`, so that no text is copied."""

    path: Path
    credit: str = ""
    weight: PositiveFloat = 1


class Teacher(Schema):
    """A transformer that `hushwire teach` fine-tunes on the rows that know its first label."""

    model: str
    labels: tuple[str, ...] = Field(min_length=1)
    layers: int | None = Field(None, gt=0)
    """Keep only so many of its layers. The last ones mostly serve the task that it was made for."""
    epochs: int = Field(2, gt=0)
    learning_rate: PositiveFloat = 5e-5
    rows: int = Field(100_000, gt=0)
    """How many unlabelled rows it labels. They are drawn from those that it can read whole."""


class BundleTeacher(Schema):
    """An earlier bundle, which labels the rows that know its first label, and their sentences."""

    bundle: Path
    preset: str | None = None
    labels: tuple[str, ...] = Field(min_length=1)


class Lessons(ReadOptions):
    """An outside model's scores, for training rows and for further texts."""

    path: Path
    credit: str = ""
    share: float = Field(0.4, ge=0, le=1)
    """How far a training row's labels move towards the scores."""
    weight: PositiveFloat = 0.5
    """Of a text that no corpus has."""
    teacher: Teacher | BundleTeacher | None = None
    """What `hushwire teach` writes the file with."""


class Copies(Schema):
    """How many altered copies of training rows to add, of each kind."""

    identity_swapped: int = Field(0, ge=0)
    harmless_mentions: int = Field(0, ge=0)
    fragments: int = Field(0, ge=0)
    foreign: int = Field(0, ge=0)
    buried: int = Field(0, ge=0)
    joined: int = Field(0, ge=0)
    codes: int = Field(3000, ge=0)
    """Made by default, as the reader leaves it to the model whether A55 is a code or an insult."""


class VocabularySettings(Schema):
    vectors: str | None = None
    """The name of a vector file. With none, the words are the corpus's and networks can't train."""
    size: int = Field(70_000, ge=100, le=1_000_000)
    width: int = Field(200, gt=0)
    """Wider vectors are reduced to their first principal components."""
    extra: str | None = None
    """The name of a second vector file, whose numbers are appended to each word's as they are."""
    learned: int = Field(0, ge=0)
    """Further numbers for each word, which the first network learns and the others use."""


class NetworkSettings(Schema):
    """The defaults are the paper's."""

    encoder: Literal[PaperEncoder, "bigru_max"]
    units: int | None = Field(None, gt=0)
    """Filters, or units in each direction. By default 64, and 100 in the LSTM of `cnn_bilstm`."""
    hidden: int = Field(50, gt=0)
    dropout: float = Field(0.25, ge=0, lt=1)
    output: Literal["softmax", "sigmoid"] = "softmax"
    """Two outputs for each label, as in the paper, or one. Either way the model gives log-odds."""
    epochs: int = Field(5, gt=0)
    batch_size: int = Field(64, gt=0)
    learning_rate: float = Field(1e-3, gt=0)
    vector_dropout: float = Field(0, ge=0, lt=1)
    """Dropout on the word vectors, drawn once for each distinct word of a batch."""
    decay: bool = False
    """Whether the learning rate falls to zero along a cosine."""
    averaging: float = Field(0, ge=0, lt=1)
    """Momentum of a moving average of the weights, which becomes the model. Zero is none."""


class MemberRecipe(Schema):
    model: str
    """`word_table`, `network`, or one of the study's models."""
    network: NetworkSettings | None = None
    teachers: tuple[str, ...] = ()
    """Earlier members whose scores this one learns from, as well as from the labels."""
    other_rows: PositiveFloat = 1
    """A factor on the weights of copies, and of rows whose corpus is not natural."""

    @model_validator(mode="after")
    def _settings_fit_the_model(self) -> Self:
        if (self.model == "network") != (self.network is not None):
            raise ValueError('model = "network" and a network table go together')
        return self


class Recipe(Schema):
    name: Name
    labels: tuple[str, ...] = Field(min_length=1)
    """The first is the one that natural corpora and marked spans speak of."""
    seed: int = 0
    corpora: tuple[CorpusRecipe, ...] = Field(min_length=1)
    vectors: dict[str, Path] = {}
    vocabulary: VocabularySettings = VocabularySettings()
    copies: Copies = Copies()
    labelled: Labelled | None = None
    lessons: tuple[Lessons, ...] = ()
    members: dict[Name, MemberRecipe] = Field(min_length=1)
    presets: dict[str, Preset] = {}
    default_preset: str | None = None
    thresholds: dict[str, Threshold] = {}
    """Scores that send a comment to review; 0.5 for a label that is left out."""
    in_context: tuple[str, ...] = ()
    """Labels that speak of a whole comment's tone, and not only of its worst passage."""
    weaknesses: tuple[str, ...] = ()
    """Known limits, for the model card."""

    @field_validator("lessons", mode="before")
    @classmethod
    def _one_or_several(cls, lessons: object) -> object:
        return [lessons] if isinstance(lessons, dict) else lessons

    @model_validator(mode="after")
    def _names_exist(self) -> Self:
        earlier: list[str] = []
        for name, member in self.members.items():
            _require(member.teachers, earlier, f"members.{name}.teachers", "earlier member")
            if name in (VOCABULARY, BLAME, VECTORS) or name.startswith("paper_"):
                raise ValueError(f"members.{name}: that name is kept for a shared part")
            earlier.append(name)
        for name, preset in self.presets.items():
            _require(preset.member_names, self.members, f"presets.{name}", "member")
        _require(self.thresholds, self.labels, "thresholds", "label")
        _require(self.in_context, self.labels, "in_context", "label")
        for teacher in filter(None, (lessons.teacher for lessons in self.lessons)):
            _require(teacher.labels, self.labels, "lessons.teacher.labels", "label")
        if self.default_preset is not None:
            _require([self.default_preset], self.ensembles, "default_preset", "preset")
        if self.vocabulary.vectors is None and any(m.network for m in self.members.values()):
            raise ValueError("a network needs word vectors: set vocabulary.vectors")
        if not any(corpus.natural and corpus.hold_out for corpus in self.corpora):
            raise ValueError("calibration needs a corpus that is natural and has a hold_out")
        return self

    def require_files(self) -> None:
        files = [*self.vectors.values(), *(file for c in self.corpora for file in c.paths)]
        for file in files + [each.path for each in (self.labelled, *self.lessons) if each]:
            if not file.exists():
                raise HushwireError(f"{file} does not exist. --data names the corpora's folder.")

    @property
    def ensembles(self) -> dict[str, Preset]:
        return self.presets or {"all": Preset(members=dict.fromkeys(self.members, 1.0))}


def _require(names: Iterable[str], known: Collection[str], key: str, what: str) -> None:
    for name in names:
        if name not in known:
            raise ValueError(f'{key}: there is no {what} "{name}". There are: {", ".join(known)}')


def read_recipe(path: Path, data: Path | None, vectors: Mapping[str, Path]) -> Recipe:
    """Relative paths start at `data`, unless only the recipe's folder has the file."""
    try:
        recipe = Recipe.model_validate(tomllib.loads(path.read_text("utf-8-sig")))
    except ValidationError as error:
        raise HushwireError(f"{path}: {explain(error)}") from None
    except ValueError as error:
        raise HushwireError(f"{path} is not a TOML file in UTF-8: {error}") from None

    def found(file: Path) -> Path:
        given, own = (data or path.parent) / file, path.parent / file
        return own if own.exists() and not given.exists() else given

    corpora = tuple(
        corpus.model_copy(update={"paths": tuple(map(found, corpus.paths))})
        for corpus in recipe.corpora
    )
    files = {name: found(file) for name, file in recipe.vectors.items()} | dict(vectors)
    for wanted in (recipe.vocabulary.vectors, recipe.vocabulary.extra):
        if wanted is not None and wanted not in files:
            advice = f"Add --vectors {wanted}=PATH."
            raise HushwireError(f'{path} needs the vectors "{wanted}". {advice}')
    labelled = recipe.labelled and _located(recipe.labelled, "path", found)
    lessons = [_located(each, "path", found) for each in recipe.lessons]
    for at, each in enumerate(lessons):
        if isinstance(each.teacher, BundleTeacher):
            teacher = _located(each.teacher, "bundle", found)
            lessons[at] = each.model_copy(update={"teacher": teacher})
    located = {"corpora": corpora, "vectors": files, "labelled": labelled}
    return recipe.model_copy(update=located | {"lessons": tuple(lessons)})


def _located(settings: _Settings, key: str, find: Callable[[Path], Path]) -> _Settings:
    return settings.model_copy(update={key: find(getattr(settings, key))})
