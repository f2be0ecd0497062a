"""Three stochastic application tasks, each with the parametric rule that an engineer would use.

Every reward is a negative cost. `reset` draws all of an episode's randomness, so one seed gives
every policy the same demand or weather and comparisons are paired. A baseline maps an observation
to an action. `python -m benchmarks.applications` prints each baseline front's size and hypervolume.
"""

from itertools import product

import gymnasium
import moocore
import numpy as np
from gymnasium.spaces import Box, Discrete

SELECTION_SEEDS = range(500_000, 500_030)
TEST_SEEDS = range(1_000_000, 1_000_100)


def make_box(low, high):
    return Box(np.float32(low), np.float32(high))


class Inventory(gymnasium.Env):
    """One item with lost sales, Poisson demand and a fixed lead time, for 52 weeks.

    Observation: stock on hand, then the outstanding orders, earliest first.
    Rewards: unit-weeks held, units of demand lost, orders placed. The last step is a truncation.
    """

    reward_names = ("holding", "lost", "orders")
    reference_point = (-1000, -100, -53)

    def __init__(self, demand=4.0, lead=3, max_order=20, weeks=52, capacity=80):
        self.demand, self.lead, self.weeks, self.capacity = demand, lead, weeks, capacity
        self.max_order = max_order
        self.observation_space = make_box([0] * lead, [capacity] + [max_order] * (lead - 1))
        self.action_space = Discrete(max_order + 1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.demands = self.np_random.poisson(self.demand, self.weeks).tolist()
        self.week, self.stock = 0, round(self.demand * self.lead)
        self.pipeline = [0] * (self.lead - 1)
        return self.get_observation(), {}

    def step(self, action):
        order, demand = int(action), self.demands[self.week]
        sold = min(self.stock, demand)
        held = self.stock - sold
        self.pipeline.append(order)
        self.stock = min(held + self.pipeline.pop(0), self.capacity)
        self.week += 1
        reward = np.float32([-held, sold - demand, -(order > 0)])
        return self.get_observation(), reward, False, self.week == self.weeks, {"demand": demand}

    def get_observation(self):
        return np.float32([self.stock, *self.pipeline])

    def make_baselines(self):
        """(s, S) policies: order up to S when stock on hand and on order is at most s."""

        def make_rule(reorder_point, order_up_to):
            def select_action(observation):
                position = sum(observation.tolist())
                return int(min(order_up_to - position, self.max_order)) * (
                    position <= reorder_point
                )

            return select_action

        grid = product(range(0, 29, 2), (1, 4, 7, 10, 13, 16, 20))
        return [make_rule(point, point + gap) for point, gap in grid]


class Battery(gymnasium.Env):
    """A 10 kWh, 5 kW home battery with solar power and time-of-use prices, for 24 hours.

    Observation: hour, its sine and cosine, charge, load, solar, price, peak import so far.
    Action: battery power as a fraction of 5 kW; positive charges. The battery starts empty.
    Rewards: the bill in dollars, throughput in kWh, and the increase of the peak import in kW.
    """

    reward_names = ("bill", "wear", "peak")
    reference_point = (-6, -22, -5)
    CAPACITY, POWER, EFFICIENCY, EXPORT_PRICE = 10.0, 5.0, 0.95, 0.04
    HOURS = np.arange(25)
    PRICE = np.where(HOURS < 7, 0.12, np.where((HOURS >= 16) & (HOURS < 22), 0.45, 0.22)).tolist()
    LOAD = 0.5 + 1.0 * np.exp(-((HOURS - 7.5) ** 2) / 3) + 2.4 * np.exp(-((HOURS - 19) ** 2) / 6)
    SOLAR = 3.5 * np.clip(np.sin((HOURS - 6) * np.pi / 12), 0, None) ** 1.5

    def __init__(self):
        self.observation_space = make_box([0, -1, -1, 0, 0, 0, 0, 0], [24, 1, 1, 10, 10, 6, 1, 15])
        self.action_space = Box(-1, 1, (1,), np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        rng = self.np_random
        load = self.LOAD * rng.lognormal(0, 0.15) * rng.lognormal(0, 0.2, 25)
        self.load = np.minimum(load, 10).tolist()
        self.solar = (self.SOLAR * rng.beta(2, 1.5) * rng.uniform(0.7, 1.3, 25)).tolist()
        self.hour, self.charge, self.peak = 0, 0.0, 0.0
        return self.get_observation(), {}

    def step(self, action):
        hour, efficiency = self.hour, self.EFFICIENCY
        power = self.POWER * min(max(float(action[0]), -1), 1)
        power = min(
            max(power, -self.charge * efficiency), (self.CAPACITY - self.charge) / efficiency
        )
        self.charge += power * efficiency if power > 0 else power / efficiency
        self.charge = min(max(self.charge, 0), self.CAPACITY)
        grid_power = self.load[hour] - self.solar[hour] + power
        bill = grid_power * (self.PRICE[hour] if grid_power > 0 else self.EXPORT_PRICE)
        peak_increase = max(grid_power - self.peak, 0)
        self.peak += peak_increase
        self.hour += 1
        reward = np.float32([-bill, -abs(power), -peak_increase])
        return self.get_observation(), reward, self.hour == 24, False, {}

    def get_observation(self):
        hour = self.hour
        angle = hour * np.pi / 12
        inputs = self.load[hour], self.solar[hour], self.PRICE[hour]
        return np.float32([hour, np.sin(angle), np.cos(angle), self.charge, *inputs, self.peak])

    def make_baselines(self):
        """Charge off peak and from surplus solar power; at peak prices cover load above a limit."""

        def make_rule(night_charge, import_limit, max_charge):
            def select_action(observation):
                hour, _, _, charge, load, solar, price, _ = observation.tolist()
                if hour < 7:
                    power = max(night_charge - charge, 0) / (7 - hour)
                elif solar > load:
                    power = min(solar - load, max(max_charge - charge, 0))
                else:
                    power = -max(load - solar - import_limit, 0) if price > 0.4 else 0
                return np.float32([min(max(power / self.POWER, -1), 1)])

            return select_action

        grid = product((0, 2, 4, 6, 8, 10), (0, 0.5, 1, 1.5, 2, 2.5), (3, 6, 10))
        return [make_rule(*parameters) for parameters in grid if parameters[0] <= parameters[2]]


class Hvac(gymnasium.Env):
    """Three coupled zones heated for 48 half hours by a heat pump whose efficiency falls with load.

    Observation: three zone temperatures, the outside temperature, the hour, its sine and cosine,
    three occupancy flags. Action: each zone's heating, as a fraction of 6 kW.
    Rewards: occupied degree-hours outside 20 to 23 C, and kWh of electricity.
    """

    reward_names = ("comfort", "energy")
    reference_point = (-60, -60)
    STEP_COUNT, STEP_HOURS, POWER = 48, 0.5, 6.0
    HEAT_CAPACITY = np.array([2.0, 1.5, 2.5])  # kWh/K
    LOSS = np.array([0.16, 0.10, 0.20])  # kW/K
    COUPLING = 0.12 * np.array([[-1, 1, 0], [1, -2, 1], [0, 1, -1]])  # kW/K
    OPEN_HOUR, CLOSE_HOUR = np.array([7, 9, 13]), np.array([17, 15, 22])

    def __init__(self):
        low, high = [-10] * 3 + [-25, 0, -1, -1, 0, 0, 0], [60] * 3 + [35, 24] + [1] * 5
        self.observation_space = make_box(low, high)
        self.action_space = Box(0, 1, (3,), np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        rng, hours = self.np_random, np.arange(self.STEP_COUNT + 1) * self.STEP_HOURS
        drift = rng.normal(0, 0.25, hours.size).cumsum()
        self.outside = rng.normal(4, 3) + 4 * np.sin((hours - 9) * np.pi / 12) + drift
        self.occupied = (hours[:, None] >= self.OPEN_HOUR) & (hours[:, None] < self.CLOSE_HOUR)
        shape = hours.size, 3
        self.gains = self.occupied * rng.uniform(0, 0.8, shape) + rng.normal(0, 0.2, shape)
        self.t, self.inside = 0, rng.uniform(15, 19, 3)
        return self.get_observation(), {}

    def step(self, action):
        t, heat = self.t, self.POWER * np.minimum(np.maximum(action, 0), 1)
        loss = self.LOSS * (self.inside - self.outside[t])
        flow = heat + self.gains[t] + self.COUPLING @ self.inside - loss
        self.inside = self.inside + self.STEP_HOURS * flow / self.HEAT_CAPACITY
        total_heat = float(heat.sum())
        cop = (3.4 + 0.06 * self.outside[t]) * (1 - 0.4 * total_heat / (3 * self.POWER))
        self.t += 1
        discomfort = self.occupied[self.t] @ np.maximum(abs(self.inside - 21.5) - 1.5, 0)
        reward = np.float32([-discomfort * self.STEP_HOURS, -total_heat / cop * self.STEP_HOURS])
        return self.get_observation(), reward, self.t == self.STEP_COUNT, False, {}

    def get_observation(self):
        hour = self.t * self.STEP_HOURS
        clock = hour, np.sin(hour * np.pi / 12), np.cos(hour * np.pi / 12)
        return np.float32([*self.inside, self.outside[self.t], *clock, *self.occupied[self.t]])

    def make_baselines(self):
        """A proportional thermostat in each zone, enabled from `preheat_hours` before it opens."""

        def make_rule(setpoint, preheat_hours):
            def select_action(observation):
                hour = observation[4]
                enabled = (hour >= self.OPEN_HOUR - preheat_hours) & (hour < self.CLOSE_HOUR - 0.5)
                return np.float32(enabled * np.clip(0.7 * (setpoint - observation[:3]), 0, 1))

            return select_action

        grid = product((12, 14, 16, 17, 18, 19, 20, 20.5, 21, 21.5), (0, 2, 4, 6))
        return [make_rule(*parameters) for parameters in grid]


def run_episodes(env, policy, seeds):
    """Undiscounted returns, one row per seed, of a function or of an animat policy."""
    act, observe = getattr(policy, "act", policy), getattr(policy, "observe", None)
    rows = []
    for seed in seeds:
        observation, _ = env.reset(seed=seed)
        total, done = 0.0, False
        while not done:
            observation, reward, terminated, truncated, _ = env.step(act(observation))
            if observe:
                observe(observation, reward, terminated, truncated)
            total, done = total + np.asarray(reward, float), terminated or truncated
        rows.append(total)
    return np.array(rows)


def compute_hypervolume(env, policies):
    """Hypervolume of the policies' mean undiscounted returns on TEST_SEEDS."""
    means = [run_episodes(env, policy, TEST_SEEDS).mean(0) for policy in policies]
    return moocore.hypervolume(means, ref=env.reference_point, maximise=True)


def select_baselines(env):
    """The rules that are non-dominated on SELECTION_SEEDS."""
    rules = env.make_baselines()
    means = [run_episodes(env, rule, SELECTION_SEEDS).mean(0) for rule in rules]
    kept = moocore.is_nondominated(means, maximise=True)
    return [rule for rule, is_kept in zip(rules, kept, strict=True) if is_kept]


if __name__ == "__main__":
    for env in Inventory(), Battery(), Hvac():
        rules = select_baselines(env)
        print(type(env).__name__, len(rules), f"{compute_hypervolume(env, rules):.6g}")
