import gymnasium
import numpy as np
import pytest

from animat import AnimatError
from animat.envs.builtin import BUILTIN_ENVS


@pytest.mark.parametrize("env_id", BUILTIN_ENVS)
def test_steps_stay_within_spaces_and_change_the_rendered_frame(env_id):
    env = gymnasium.make(env_id, render_mode="rgb_array")
    env.reset(seed=0)
    env.action_space.seed(0)
    frames = [env.render()]
    for _ in range(5):
        observation, reward, terminated, _, _ = env.step(env.action_space.sample())
        assert observation in env.observation_space and reward in env.unwrapped.reward_space
        frames.append(env.render())
        if terminated:
            break
    frames = np.stack(frames)
    assert frames.dtype == np.uint8 and frames.shape[3] == 3
    assert np.diff(frames, axis=0).any()


@pytest.mark.parametrize(
    ("env_id", "options", "message"),
    [
        ("many-needs-v0", {"needs": 9}, "needs must be an integer from 4 to 8; got 9"),
        ("many-needs-v0", {"need": 4}, "The nearest is 'needs'"),
        ("meadow-v0", {"layout": 0.5}, "layout must be an integer"),
        ("meadow-v0", {"render_mode": "human"}, "rgb_array"),
        ("risky-path-v0", {"risk": "low"}, "risk must be a number from 0.0 to 1.0"),
    ],
)
def test_invalid_option_raises_error(env_id, options, message):
    with pytest.raises(AnimatError, match=message):
        gymnasium.make(env_id, **options)
