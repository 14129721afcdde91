"""OpenMM's molecular dynamics of a box of water: thousands of short kernels."""

from collections.abc import Iterator

import numpy as np
import openmm
from openmm import app, unit
from workload import Workload


def energy_and_forces(context: openmm.Context) -> tuple[float, np.ndarray]:
    state = context.getState(getEnergy=True, getForces=True)
    energy, forces = state.getPotentialEnergy(), state.getForces(asNumpy=True)
    return energy.value_in_unit_system(unit.md_unit_system), forces.value_in_unit_system(unit.md_unit_system)


def dynamics(name: str, system: openmm.System, box: app.Modeller, precision: str, steps: int) -> Workload:
    integrator = openmm.LangevinMiddleIntegrator(300, 1, 0.001)
    platform = openmm.Platform.getPlatformByName("OpenCL")
    properties = {"Precision": precision, "OpenCLPlatformIndex": "0", "DeviceIndex": "0"}
    context = openmm.Context(system, integrator, platform, properties)
    context.setPositions(box.positions)
    driver = " on ".join(platform.getPropertyValue(context, key) for key in ("OpenCLPlatformName", "DeviceName"))

    def run() -> None:
        integrator.step(steps)
        context.getState(getEnergy=True)

    def check() -> None:
        """Where the atoms have got to, OpenMM's CPU code must find the same energy and forces, and bonds must hold."""
        state = context.getState(getPositions=True, getEnergy=True)
        reference = openmm.Context(system, openmm.VerletIntegrator(0.001), openmm.Platform.getPlatformByName("CPU"))
        reference.setPositions(state.getPositions())
        (energy, forces), (right_energy, right_forces) = energy_and_forces(context), energy_and_forces(reference)
        np.testing.assert_allclose(energy, right_energy, rtol=1e-3)
        assert np.linalg.norm(forces - right_forces) < 2e-3 * np.linalg.norm(right_forces), "the forces differ"
        positions = state.getPositions(asNumpy=True).value_in_unit(unit.nanometer)
        assert np.abs(positions - box.positions.value_in_unit(unit.nanometer)).mean() > 1e-4, "no atom has moved"
        for first, second, length in map(system.getConstraintParameters, range(0, system.getNumConstraints(), 7)):
            distance = np.linalg.norm(positions[first] - positions[second])
            np.testing.assert_allclose(distance, length.value_in_unit(unit.nanometer), rtol=1e-3)

    return Workload(f"OpenMM {name}, {precision}", driver, run, check)


def workloads(small: bool) -> Iterator[Workload]:
    field = app.ForceField("tip3p.xml")
    box = app.Modeller(app.Topology(), [])
    box.addSolvent(field, boxSize=openmm.Vec3(1, 1, 1) * (2 if small else 7))
    for name, method, precisions in (
        ("PME", app.PME, ("single", "mixed", "double")),
        ("cut-off", app.CutoffPeriodic, ("single",)),
    ):
        system = field.createSystem(box.topology, method, 0.9, constraints=app.HBonds)
        for precision in precisions:
            yield dynamics(name, system, box, precision, 2 if small else 200)
