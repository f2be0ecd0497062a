"""The noisy-TV problem as a wrapper: an action that produces unpredictable observations."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from animat.envs import metadata
from animat.errors import AnimatError


class NoisyTV(gymnasium.Wrapper):
    """Appends the action `watch`, which resamples a screen of `pixels` uniform random values.

    The observation is the pair (observation of `env`, screen). `watch` gives zero reward and does
    not step `env`, so the wrapper itself truncates an episode after `limit` steps of either kind.
    """

    def __init__(self, env: gymnasium.Env, pixels: int = 4, limit: int = 1000) -> None:
        super().__init__(env)
        if not isinstance(action_space := env.action_space, spaces.Discrete):
            raise AnimatError(f"NoisyTV requires a Discrete action space; got {action_space}.")
        self.watch, self.limit = int(action_space.start + action_space.n), limit
        self.action_space = spaces.Discrete(action_space.n + 1, start=action_space.start)
        self.observation_space = spaces.Tuple([env.observation_space, spaces.Box(0, 1, (pixels,))])
        self._zero_reward = np.zeros(len(metadata.get_reward_names(env))).squeeze()
        self._screen, self._rng = np.zeros(pixels, np.float32), np.random.default_rng()

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict]:
        """Reset `env` with `seed` and `options`. `seed` also seeds the screen."""
        self._observation, info = self.env.reset(seed=seed, options=options)
        self._step_count = 0
        if seed is not None:
            self._rng = np.random.default_rng(seed)
        return (self._observation, self._resample_screen()), self._extend_action_mask(info)

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict]:
        """Resample the screen if `action` is `watch`, and otherwise pass it to `env`."""
        self._step_count += 1
        at_limit = self._step_count >= self.limit
        if action == self.watch:
            observation = self._observation, self._resample_screen()
            return observation, self._zero_reward.copy(), False, at_limit, {**self._mask_info}
        self._observation, reward, terminated, truncated, info = self.env.step(action)
        info = self._extend_action_mask(info)
        return (self._observation, self._screen), reward, terminated, truncated or at_limit, info

    def _extend_action_mask(self, info: dict) -> dict:
        """Allow `watch` in the action mask of `info`, and store the mask for `watch` steps."""
        mask = info.get("action_mask")
        self._mask_info = (
            {} if mask is None else {"action_mask": np.append(mask, [1]).astype(np.int8)}
        )
        return info | self._mask_info

    def _resample_screen(self) -> np.ndarray:
        self._screen = self._rng.random(len(self._screen), np.float32)
        return self._screen
