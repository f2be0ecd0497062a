"""The training loop of `animat.train` as a generator, to evaluate an agent between episodes."""

from animat.envs.vectorization import open_pool
from animat.options import RunOptions
from animat.training.animat_schedule import AnimatSchedule
from animat.training.run import Run
from animat.training.train import make_run_config


def iterate_training_episodes(agent, env, seed, step_count):
    """Train `agent` in `env` as `train` does with `seed`, without checkpoints or an evaluation.

    Yield after each episode. The last one is abandoned after a total of `step_count` steps.
    """
    config = make_run_config(agent, RunOptions(steps=step_count, seed=seed), agent.steps)
    run = Run(agent, config, directory=None)
    with open_pool(env) as pool:
        schedule = AnimatSchedule(run, agent, pool)
        while run.remaining_steps:
            schedule.collector.collect_steps()
            if not run.remaining_steps:
                schedule.finish_training()
                yield
            elif not schedule.collector.plans:
                yield
