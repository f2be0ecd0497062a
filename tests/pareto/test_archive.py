import numpy as np

from animat.pareto.archive import MAX_DOMINATED, MIN_TRIALS_TO_DROP, Archive, Candidate
from animat.pareto.results import Criteria


def make_archive(deterministic=False):
    archive = Archive(Criteria(("gain", "cost")), max_size=10)
    archive.deterministic = deterministic
    return archive


def add_candidate(archive, name, trial_returns):
    returns = np.repeat(np.array(trial_returns, float)[:, None], 2, axis=1)
    archive.proposed.append(candidate := Candidate(name, returns[0], 0))
    for trial_return in returns:
        archive.record_trial(candidate, trial_return, 1)
    return candidate


def get_names(candidates):
    return [candidate.policy for candidate in candidates]


def test_exact_return_drops_a_dominated_candidate_immediately():
    archive = make_archive(deterministic=True)
    add_candidate(archive, "worse", [(1, 0)])
    add_candidate(archive, "better", [(2, 0)])
    assert get_names(archive.candidates) == ["better"]
    assert not archive.is_promising(np.array([(1.0, 0.0)] * 2))


def test_one_good_trial_displaces_no_candidate_with_more_trials():
    archive = make_archive()
    add_candidate(archive, "safe", [(1, 0)] * 5)
    add_candidate(archive, "outlier", [(2, 1)])
    assert get_names(archive.nondominated) == ["safe", "outlier"]


def test_tied_candidate_is_kept_and_is_nondominated_after_the_others_loss():
    archive = make_archive()
    add_candidate(archive, "risky", [(2, 0)] * 50 + [(2, -1000)])
    safe = add_candidate(archive, "safe", [(1, 0)] * 50)
    assert get_names(archive.dominated) == ["safe"]
    archive.record_trial(safe, safe.returns[0], 1)
    assert get_names(archive.nondominated) == ["risky", "safe"]


def test_candidate_is_dropped_once_paired_trials_confirm_its_domination():
    archive, noise = make_archive(), np.random.default_rng(0).normal(size=(MIN_TRIALS_TO_DROP, 2))
    add_candidate(archive, "better", noise + 3)
    worse = add_candidate(archive, "worse", noise[:-1])
    assert get_names(archive.dominated) == ["worse"]
    archive.record_trial(worse, np.tile(noise[-1], (2, 1)), 1)
    assert get_names(archive.candidates) == ["better"]


def test_duplicates_are_evicted_before_a_distinct_candidate():
    archive = make_archive()
    add_candidate(archive, "risky", [(2, 0)] * 3)
    for _ in range(2 * MAX_DOMINATED):
        add_candidate(archive, "duplicate", [(2, 0)] * 2)
    add_candidate(archive, "safe", [(1, 0)])
    assert len(archive.dominated) == MAX_DOMINATED and "safe" in get_names(archive.dominated)
