"""The kinds of work that a job can do. Each is a JSON record with a cost and a result type."""

from abc import abstractmethod
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, TypeAdapter

from vizbow.components import Cost
from vizbow.data.collection import assign_single_class
from vizbow.data.downloads import DOWNLOADS, RemoteFile, download_dataset
from vizbow.errors import InputError
from vizbow.evaluation.constellation_curve import (
    AccuracyCurve,
    compute_accuracy_curve,
    estimate_curve_cost,
)
from vizbow.evaluation.experiment import (
    Experiment,
    evaluate_experiment,
    prepare_experiment,
    reopen_experiment,
)
from vizbow.evaluation.outside.scoring import estimate_scoring_cost, score_results_file
from vizbow.evaluation.record import Record
from vizbow.evaluation.reproduce.request import ReproductionRequest
from vizbow.evaluation.reproduce.studies import iterate_tables
from vizbow.evaluation.run import Run, Setup
from vizbow.evaluation.sweep import (
    Axis,
    Sweep,
    create_validation_splits,
    estimate_sweep_cost,
    run_sweep,
)
from vizbow.evaluation.tables import Table
from vizbow.features.backbones.download import download_weights
from vizbow.inspection.audit import ImageAudit, audit_images, estimate_audit_cost
from vizbow.inspection.collection_map import (
    CollectionMap,
    compute_collection_map,
    estimate_map_cost,
)
from vizbow.inspection.image_arrays import ImageArrays
from vizbow.inspection.kernel_vectors import compute_content_key
from vizbow.jobs.policy import check_memory
from vizbow.pipeline.channel import fit_encoder
from vizbow.pipeline.cost import estimate_encoder_cost
from vizbow.pipeline.encoder import Encoder
from vizbow.pipeline.keys import compute_images_key
from vizbow.recipe.presets import DEFAULT_PRESET, format_recipe_name, get_preset
from vizbow.retrieval.indexing import build_index, estimate_index_cost
from vizbow.runtime.atomic import open_atomic
from vizbow.storage.array_archive import write_archive
from vizbow.storage.index_format import save_index
from vizbow.storage.model_format import save_encoder, save_model
from vizbow.storage.workspace import Workspace

FITTED_FILE_NAME = "fitted.npz"


class _Task(Record):
    saves_fitted_file: ClassVar[bool] = False
    """Whether `execute` writes `FITTED_FILE_NAME` to the job's directory."""

    @property
    @abstractmethod
    def title(self) -> str:
        """The label of the job on pages."""

    @abstractmethod
    def compute_image_digests(self, workspace: Workspace) -> list[str]:
        """Return a digest of each input collection, so that changed files give another job."""

    @abstractmethod
    def estimate_cost(self, workspace: Workspace) -> Cost:
        """Estimate the cost of `execute` with empty caches."""

    @abstractmethod
    def execute(self, workspace: Workspace, directory: Path) -> Any:
        """Do the work, and return a JSON value. `directory` is deleted with the job."""

    @abstractmethod
    def parse_result(self, result: Any) -> Any:
        """Validate and convert the result of `execute`. Raises ValueError or TypeError."""


class _SetupTask(_Task):
    setup: Setup

    def compute_image_digests(self, workspace: Workspace) -> list[str]:
        setup = self.setup
        collection = workspace.open_collection(setup.source, setup.seed, setup.fold)
        if setup.recipe.has_objects:
            collection = assign_single_class(collection)
        digests = [collection.digest, *setup.recipe.list_weights_digests()]
        if setup.vocabulary_from:
            digests.append(workspace.open_collection(setup.vocabulary_from, setup.seed).digest)
        return digests

    def open_experiment(self, workspace: Workspace) -> Experiment:
        """Open and split the images of `setup`."""
        return prepare_experiment(self.setup, workspace.open_collection)


class EvaluationTask(_SetupTask):
    """Fits and tests a recipe, and stores the run in the workspace."""

    kind: Literal["evaluation"] = "evaluation"

    @property
    def title(self) -> str:
        return f"Evaluating {format_recipe_name(self.setup.recipe)}"

    def estimate_cost(self, workspace: Workspace) -> Cost:
        return self.open_experiment(workspace).estimate_cost()

    def execute(self, workspace: Workspace, directory: Path) -> Any:
        run = evaluate_experiment(self.open_experiment(workspace))
        return workspace.add_run(run).model_dump(mode="json")

    def parse_result(self, result: Any) -> Run:
        return Run.model_validate(result)


class OutsideResultsTask(EvaluationTask):
    """Scores an uploaded file of results, stores the run, and deletes the file."""

    kind: Literal["outside-results"] = "outside-results"  # type: ignore[assignment]
    name: str
    file_name: str = Field(pattern=r"^[0-9a-f]{32}\.[a-z]+$")

    @property
    def title(self) -> str:
        return f"Scoring {self.name}"

    def get_path(self, workspace: Workspace) -> Path:
        return workspace.pending_results_directory / self.file_name

    def estimate_cost(self, workspace: Workspace) -> Cost:
        return estimate_scoring_cost(self.get_path(workspace), self.open_experiment(workspace))

    def execute(self, workspace: Workspace, directory: Path) -> Any:
        path = self.get_path(workspace)
        try:
            run = score_results_file(path, self.name, self.open_experiment(workspace))
        finally:
            path.unlink(missing_ok=True)
        return workspace.add_run(run).model_dump(mode="json")


class SweepTask(_SetupTask):
    """Validates every combination of the values of `axes`."""

    kind: Literal["sweep"] = "sweep"
    axes: tuple[Axis, ...]

    @property
    def title(self) -> str:
        return f"Sweeping {' and '.join(axis.setting for axis in self.axes)}"

    def estimate_cost(self, workspace: Workspace) -> Cost:
        return estimate_sweep_cost(self.open_experiment(workspace), self.axes)

    def execute(self, workspace: Workspace, directory: Path) -> Any:
        return run_sweep(self.open_experiment(workspace), self.axes).model_dump(mode="json")

    def parse_result(self, result: Any) -> Sweep:
        return Sweep.model_validate(result)


class ConstellationCurveTask(_SetupTask):
    """Measures validation accuracy against the number of constellations."""

    kind: Literal["constellation-curve"] = "constellation-curve"

    @property
    def title(self) -> str:
        return "Measuring the accuracy of constellations"

    def estimate_cost(self, workspace: Workspace) -> Cost:
        experiment = self.open_experiment(workspace)
        splits = create_validation_splits(experiment)
        return estimate_curve_cost(splits, experiment.collection.classes, self.setup.recipe)

    def execute(self, workspace: Workspace, directory: Path) -> Any:
        experiment, setup = self.open_experiment(workspace), self.setup
        splits, classes = create_validation_splits(experiment), experiment.collection.classes
        curve = compute_accuracy_curve(splits, classes, setup.recipe, setup.seed)
        return curve.model_dump(mode="json")

    def parse_result(self, result: Any) -> AccuracyCurve:
        return AccuracyCurve.model_validate(result)


class EncoderKeys(Record):
    """An encoder's cache keys. With them, the server finds the worker's cached histograms."""

    vocabulary_key: str
    constellations_key: str
    weighting_key: str

    @classmethod
    def from_encoder(cls, encoder: Encoder) -> Self:
        return cls.model_validate(encoder, from_attributes=True)


class ModelMetadata(Record):
    """The fields of a fitted `Model` that its file does not hold."""

    key: str
    references_key: str
    featureless_indices: tuple[int, ...]
    encoders: tuple[EncoderKeys, ...]


class _FitTask(_SetupTask):
    saves_fitted_file: ClassVar[bool] = True

    run: Run | None = Field(default=None, repr=False)
    """A stored run whose training images are recovered from `setup.source`."""

    def compute_image_digests(self, workspace: Workspace) -> list[str]:
        if self.run is None:
            return super().compute_image_digests(workspace)
        # The source of a version 1 run may open only through its run.
        return [self.open_experiment(workspace).key]

    def open_experiment(self, workspace: Workspace) -> Experiment:
        if self.run is None:
            return super().open_experiment(workspace)
        experiment = reopen_experiment(self.run, workspace.open_collection, self.setup.source)
        return experiment.with_recipe(self.setup.recipe)


class FitEncoderTask(_FitTask):
    """Fits one channel, for `load_job_encoder`."""

    kind: Literal["fit-encoder"] = "fit-encoder"
    channel_index: int = Field(default=0, ge=0)

    @property
    def title(self) -> str:
        return f"Learning the words of {format_recipe_name(self.setup.recipe)}"

    def estimate_cost(self, workspace: Workspace) -> Cost:
        training = self.open_experiment(workspace).training_set
        return estimate_encoder_cost(training, self.setup.recipe, self.channel_index)

    def execute(self, workspace: Workspace, directory: Path) -> Any:
        training = self.open_experiment(workspace).training_set
        encoder = fit_encoder(training, self.setup.recipe, self.channel_index)
        save_encoder(encoder, directory / FITTED_FILE_NAME)
        return EncoderKeys.from_encoder(encoder).model_dump(mode="json")

    def parse_result(self, result: Any) -> EncoderKeys:
        return EncoderKeys.model_validate(result)


class FitModelTask(_FitTask):
    """Fits a whole recipe, for `load_job_model`."""

    kind: Literal["fit-model"] = "fit-model"

    @property
    def title(self) -> str:
        return f"Fitting {format_recipe_name(self.setup.recipe)}"

    def estimate_cost(self, workspace: Workspace) -> Cost:
        return self.open_experiment(workspace).estimate_cost(include_test=False)

    def execute(self, workspace: Workspace, directory: Path) -> Any:
        model = self.open_experiment(workspace).fit()
        save_model(model, directory / FITTED_FILE_NAME)
        return ModelMetadata.model_validate(model, from_attributes=True).model_dump(mode="json")

    def parse_result(self, result: Any) -> ModelMetadata:
        return ModelMetadata.model_validate(result)


class BuildIndexTask(_Task):
    """Builds the search index of a collection, for `load_job_index`."""

    saves_fitted_file: ClassVar[bool] = True

    kind: Literal["build-index"] = "build-index"
    source: str
    seed: int = Field(default=0, ge=0)

    @property
    def title(self) -> str:
        return "Indexing the images"

    @property
    def setup(self) -> Setup:
        """The collection, as other tasks name it. An index does not depend on the recipe."""
        return Setup(source=self.source, recipe=get_preset(DEFAULT_PRESET), seed=self.seed)

    def compute_image_digests(self, workspace: Workspace) -> list[str]:
        return [compute_images_key(workspace.open_collection(self.source, self.seed).items)]

    def estimate_cost(self, workspace: Workspace) -> Cost:
        return estimate_index_cost(len(workspace.open_collection(self.source, self.seed).items))

    def execute(self, workspace: Workspace, directory: Path) -> Any:
        index = build_index(workspace.open_collection(self.source, self.seed).items, self.source)
        save_index(index, directory / FITTED_FILE_NAME)
        return len(index)

    def parse_result(self, result: Any) -> int:
        return int(result)


class AnalysisTask(_SetupTask):
    """Computes `ImageArrays` for all images of a collection. Labels do not affect them."""

    saves_fitted_file: ClassVar[bool] = True
    result_type: ClassVar[type[ImageArrays]]

    @abstractmethod
    def analyse_images(self, experiment: Experiment) -> ImageArrays:
        """Do the work."""

    @abstractmethod
    def estimate_analysis_cost(self, experiment: Experiment) -> Cost:
        """Estimate the cost of `analyse_images`."""

    def compute_image_digests(self, workspace: Workspace) -> list[str]:
        return [compute_content_key(self.open_experiment(workspace))]

    def estimate_cost(self, workspace: Workspace) -> Cost:
        return self.estimate_analysis_cost(self.open_experiment(workspace))

    def execute(self, workspace: Workspace, directory: Path) -> Any:
        result = self.analyse_images(self.open_experiment(workspace))
        with open_atomic(directory / FITTED_FILE_NAME) as file:
            write_archive(file, b"{}", result.get_arrays())
        return len(result.digests)

    def parse_result(self, result: Any) -> int:
        return int(result)


class MapTask(AnalysisTask):
    """Lays out the map."""

    kind: Literal["map"] = "map"
    result_type = CollectionMap

    @property
    def title(self) -> str:
        return "Laying out the map"

    def analyse_images(self, experiment: Experiment) -> CollectionMap:
        return compute_collection_map(experiment)

    def estimate_analysis_cost(self, experiment: Experiment) -> Cost:
        return estimate_map_cost(experiment)


class AuditTask(AnalysisTask):
    """Does the part of an audit that needs no labels."""

    kind: Literal["audit"] = "audit"
    result_type = ImageAudit

    @property
    def title(self) -> str:
        return "Auditing the images"

    def analyse_images(self, experiment: Experiment) -> ImageAudit:
        return audit_images(experiment)

    def estimate_analysis_cost(self, experiment: Experiment) -> Cost:
        return estimate_audit_cost(experiment)


class ReproductionTask(_Task):
    """Computes the tables of a paper, and stores their runs in the workspace."""

    kind: Literal["reproduction"] = "reproduction"
    request: ReproductionRequest

    @property
    def title(self) -> str:
        return f"Reproducing the {self.request.study} tables"

    def compute_image_digests(self, workspace: Workspace) -> list[str]:
        sources = (self.request.data, self.request.vocabulary_from)
        return [workspace.open_collection(source).digest for source in sources if source]

    def estimate_cost(self, workspace: Workspace) -> Cost:
        """Return a lower bound, that of one evaluation. `execute` checks each fit's memory."""
        setup = Setup(source=self.request.data, recipe=get_preset(DEFAULT_PRESET))
        return EvaluationTask(setup=setup).estimate_cost(workspace)

    def execute(self, workspace: Workspace, directory: Path) -> Any:
        tables = iterate_tables(
            self.request, workspace.open_collection, workspace.add_run, check_memory
        )
        return [table.model_dump(mode="json") for table in tables]

    def parse_result(self, result: Any) -> list[Table]:
        return [Table.model_validate(table) for table in result]


class DownloadTask(_Task):
    """Downloads and unpacks a public data set."""

    kind: Literal["download"] = "download"
    name: str
    files: tuple[RemoteFile, ...]

    @property
    def title(self) -> str:
        return f"Fetching {DOWNLOADS[self.name].title}"

    def compute_image_digests(self, workspace: Workspace) -> list[str]:
        return []

    def estimate_cost(self, workspace: Workspace) -> Cost:
        """A download is streamed, and waits for the network rather than the CPU."""
        return Cost()

    def execute(self, workspace: Workspace, directory: Path) -> Any:
        return str(download_dataset(self.name, self.files))

    def parse_result(self, result: Any) -> Path:
        return Path(result)


class DownloadWeightsTask(_Task):
    """Downloads a pretrained backbone."""

    kind: Literal["download-weights"] = "download-weights"
    backbone: str

    @property
    def title(self) -> str:
        return f"Fetching {self.backbone}"

    def compute_image_digests(self, workspace: Workspace) -> list[str]:
        return []

    def estimate_cost(self, workspace: Workspace) -> Cost:
        return Cost()

    def execute(self, workspace: Workspace, directory: Path) -> Any:
        if workspace.is_visitor:
            raise InputError("Only the owner of this server can download weights.")
        return download_weights(self.backbone).revision

    def parse_result(self, result: Any) -> str:
        return str(result)


type SetupTask = (
    EvaluationTask
    | OutsideResultsTask
    | SweepTask
    | ConstellationCurveTask
    | FitEncoderTask
    | BuildIndexTask
    | FitModelTask
    | MapTask
    | AuditTask
)
type Task = SetupTask | ReproductionTask | DownloadTask | DownloadWeightsTask
TASK_ADAPTER: TypeAdapter[Task] = TypeAdapter(Annotated[Task, Field(discriminator="kind")])
