import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fastlm_kernels.heap import lower, new_heap, pop


@given(st.integers(0, 10**6))
def test_behaves_as_a_dictionary_searched_for_its_least(seed):
    rng, heap, queued = np.random.default_rng(seed), new_heap(12), {}
    for _ in range(200):
        if queued and rng.random() < 0.35:
            least = min(queued, key=queued.get)
            assert pop(*heap, len(queued)) == least
            del queued[least]
        else:
            item = int(rng.integers(12))
            size, queued[item] = len(queued), queued.get(item, 1.0) * rng.random()
            assert lower(*heap, size, np.uint32(item), queued[item]) == len(queued)
