"""The Gaussian process: its data, prior, tuning and solvers, all thin over ntkcore/gp."""
