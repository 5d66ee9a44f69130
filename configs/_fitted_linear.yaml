# Written by `ufigsim fit-population`.
population:
  evolution: linear
  parameters: {blue_starburst_slope: 0.39289, red_starburst_slope: 0.050584, blue_a_m: -0.95787, blue_b_m: -20.305,
    blue_a_phi: 0.0087532, blue_b_phi: 0.0031848, blue_alpha: -1.3935, blue_size_intercept: 1.5333, blue_size_slope: -0.31616,
    blue_size_evolution: -1.4412, blue_size_scatter: 0.48694, blue_sersic_median: 1.0519, blue_sersic_scatter: 0.83985,
    blue_axis_ratio_mean: 0.51852, blue_axis_ratio_concentration: 4.7989, blue_sed0_1: 1.3681, blue_sed0_2: 1.25,
    blue_sed0_3: 1.3908, blue_sed0_4: 1.9798, blue_sed0_5: 2.5359, blue_sed1_1: 4.1294, blue_sed1_2: 0.94603, blue_sed1_3: 0.80482,
    blue_sed1_4: 0.28159, blue_sed1_5: 0.94226, red_a_m: -0.52023, red_b_m: -20.354, red_a_phi: -0.78281, red_b_phi: 0.0036658,
    red_alpha: -0.3713, red_size_intercept: 1.1144, red_size_slope: -0.28665, red_size_evolution: -0.3748, red_size_scatter: 0.48773,
    red_sersic_median: 3.4661, red_sersic_scatter: 0.45367, red_axis_ratio_mean: 0.72972, red_axis_ratio_concentration: 5.2538,
    red_sed0_1: 2.4573, red_sed0_2: 0.88531, red_sed0_3: 3.1484, red_sed0_4: 2.3507, red_sed0_5: 1.8606, red_sed1_1: 1.9894,
    red_sed1_2: 0.45367, red_sed1_3: 5.0249, red_sed1_4: 2.3239, red_sed1_5: 1.7663}
