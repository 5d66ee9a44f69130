# Written by `ufigsim fit-population`.
population:
  evolution: logarithmic
  parameters: {blue_a_m: -1.3455, blue_b_m: -20.254, blue_a_phi: 0.46056, blue_b_phi: 0.0027903, blue_alpha: -1.3859,
    blue_size_intercept: 1.5574, blue_size_slope: -0.31354, blue_size_evolution: -1.4292, blue_size_scatter: 0.48933,
    blue_sersic_median: 1.1103, blue_sersic_scatter: 0.73843, blue_axis_ratio_mean: 0.51873, blue_axis_ratio_concentration: 4.6017,
    blue_sed0_1: 2.1118, blue_sed0_2: 1.5778, blue_sed0_3: 1.3399, blue_sed0_4: 1.0315, blue_sed0_5: 3.0247, blue_sed1_1: 2.9926,
    blue_sed1_2: 0.99829, blue_sed1_3: 0.91872, blue_sed1_4: 0.67007, blue_sed1_5: 1.0483, red_a_m: -0.80392, red_b_m: -20.267,
    red_a_phi: -0.73827, red_b_phi: 0.0033533, red_alpha: -0.46469, red_size_intercept: 1.0411, red_size_slope: -0.29098,
    red_size_evolution: -0.4714, red_size_scatter: 0.44219, red_sersic_median: 3.8965, red_sersic_scatter: 0.42232,
    red_axis_ratio_mean: 0.70749, red_axis_ratio_concentration: 5.4618, red_sed0_1: 2.2684, red_sed0_2: 1.0584,
    red_sed0_3: 2.9157, red_sed0_4: 2.1356, red_sed0_5: 1.8772, red_sed1_1: 2.0806, red_sed1_2: 0.6442, red_sed1_3: 3.8073,
    red_sed1_4: 2.674, red_sed1_5: 1.6897}
