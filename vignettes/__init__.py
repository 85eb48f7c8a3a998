"""The vignettes' runner and their longer experiments."""
