import numpy as np

from vizbow.runtime.simd.exponential import approximate_exp


def test_relative_error_is_about_one_in_ten_thousand():
    arguments = np.linspace(-79, 0, 500, dtype=np.float32)
    np.testing.assert_allclose(
        list(map(approximate_exp, arguments)), np.exp(arguments), rtol=1.2e-4
    )
