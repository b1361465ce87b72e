import math

import numpy as np
import pytest
import torch
from torch.distributions import Normal, kl_divergence

from eyeline.gaze.inputs import BRANCHES
from eyeline.inference.engine import Engine, Graph
from eyeline.io import model_directory
from eyeline.learning import losses
from eyeline.learning.export import load_network, save_network, temporal_shapes
from eyeline.learning.network import UAGE, Gaussian
from eyeline.learning.stgcn import partitions


@pytest.fixture(scope="module", params=["shipped", "paper"])
def model(request, tmp_path_factory):
    if request.param == "shipped":
        return model_directory.DEFAULT_MODEL
    torch.manual_seed(0)
    save_network(UAGE(model_directory.PRESETS["paper"]), folder := tmp_path_factory.mktemp("paper"))
    return folder


def random_clips(network, clips, frames):
    torch.manual_seed(0)
    inputs = {name: torch.rand(clips, frames, *shape) for name, shape in temporal_shapes(network).items()}
    return inputs | {"present": torch.ones(clips, frames, len(BRANCHES))}


@torch.no_grad()
@pytest.mark.parametrize(("clips", "frames"), [(1, 1), (3, 4), (2, 7)])
def test_the_exported_temporal_part_equals_the_network(model, clips, frames):
    network, graph = load_network(model).eval(), Engine().load(Graph.of(model / model_directory.TEMPORAL_GRAPH))
    inputs = random_clips(network, clips, frames)
    exported = graph(*(inputs[name].numpy() for name in graph.input_names))
    for theirs, ours in zip(exported, network.temporal(*inputs.values()), strict=True):
        np.testing.assert_allclose(theirs, ours, atol=5e-3)
    np.testing.assert_allclose(np.linalg.norm(exported[0], axis=-1), np.ones((clips, frames)), atol=1e-4)


@torch.no_grad()
def test_the_exported_frame_part_equals_the_network(model):
    network, rng = load_network(model).eval(), np.random.default_rng(0)
    sizes = (network.config.head_px,) * 2, network.config.body_px[::-1]
    crops = [rng.integers(256, size=(1, *size, 3), dtype=np.uint8) for size in sizes]
    exported = Engine().load(Graph.of(model / model_directory.FRAME_GRAPH))(*crops)
    for theirs, ours in zip(exported, network.frame(*map(torch.from_numpy, crops)), strict=True):
        np.testing.assert_allclose(theirs, ours, atol=0.03)


@torch.no_grad()
def test_the_exported_eye_branch_equals_the_network_and_mirrors_the_left_eye():
    branch = load_network(model_directory.DEFAULT_MODEL).eval().eyes
    crops = np.random.default_rng(0).integers(256, size=(3, 1, 32, 48, 3), dtype=np.uint8).repeat(2, axis=1)
    (exported,) = Engine().load(Graph.of(model_directory.DEFAULT_MODEL / model_directory.EYES_GRAPH))(crops)
    np.testing.assert_allclose(exported, branch(torch.from_numpy(crops)), atol=0.03)
    np.testing.assert_allclose(exported[:, 0, :3], exported[:, 1, :3] * (-1, 1, 1), atol=1e-5)


@torch.no_grad()
@pytest.mark.parametrize(
    ("branch", "name"), list(zip(BRANCHES, ("head", "body", "keypoints", "velocity"), strict=False))
)
def test_a_branch_counts_unless_it_is_missing(model, branch, name):
    network = load_network(model).eval()
    inputs = random_clips(network, 1, 7)

    def matters():
        other = inputs | {name: inputs[name] + 1}
        return not torch.equal(network.temporal(*inputs.values())[0], network.temporal(*other.values())[0])

    assert matters()
    inputs["present"][..., BRANCHES.index(branch)] = 0
    assert not matters()


def test_the_paper_preset_has_two_whole_resnets_and_nothing_added():
    network = UAGE(model_directory.PRESETS["paper"])
    for branch in (network.frame.head, network.frame.body):
        assert sum(parameter.numel() for parameter in branch.parameters()) == 11_176_512
    assert len(network.temporal(*random_clips(network, 1, 7).values())) == 1


def test_the_graph_joins_the_right_elbow_to_its_neighbours():
    assert [part[3].nonzero().flatten().tolist() for part in partitions()] == [[3], [2], [4]]
    torch.testing.assert_close(partitions().sum(dim=(0, 2)), torch.ones(18))


def test_equation_1():
    p, q = (Gaussian(*torch.randn(2, 5, 4, generator=torch.Generator().manual_seed(seed))) for seed in (0, 1))
    normals = [Normal(each.mean, (each.log_variance / 2).exp()) for each in (p, q)]
    torch.testing.assert_close(losses.kl_divergence(p, q), kl_divergence(*normals).sum(dim=-1))


def test_equations_2_and_3():
    sixty_degrees = torch.tensor([1.0, 0, 0]), torch.tensor([0.5, math.sqrt(0.75), 0])
    assert losses.gaze_loss(torch.tensor(2.0), losses.cosine_loss(*sixty_degrees), 0.1, 3) == pytest.approx(1.7)
    assert losses.angle(*sixty_degrees) == pytest.approx(math.pi / 3)


def test_the_cone_loss_is_least_at_the_ninth_decile():
    errors, cones = torch.linspace(0.01, 1, 100), torch.linspace(0.1, 1, 91)
    assert cones[losses.cone_loss(cones.log()[:, None], errors).mean(dim=1).argmin()] == pytest.approx(0.9, abs=0.011)
