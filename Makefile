ENV := $(CURDIR)/.conda-env
READY := .conda-env/.ready
CONDA := $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))
# Recipes use the environment's programs, and R and Python find each other there.
RUN := env -u R_HOME PATH="$(ENV)/bin:$$PATH" PYTHONPATH="$(CURDIR)" PYTHONNOUSERSITE=1 \
	R_LIBS_USER="$(ENV)/lib/R/library" RETICULATE_PYTHON="$(ENV)/bin/python"

.SILENT:
.PHONY: env install demo test lint docs vignettes packages benchmarks

env: $(READY)

$(READY): environment.yml
	@test -n "$(CONDA)" || { \
		echo "This needs micromamba, mamba or conda on PATH. Miniforge has the last two:"; \
		echo "https://github.com/conda-forge/miniforge"; \
		echo "Without R, 'pip install .' is enough."; exit 1; }
	rm -rf .conda-env
	"$(CONDA)" env create --yes --quiet --prefix "$(ENV)" --file environment.yml
	touch $@

# Puts both packages in the environment, for use outside this folder.
install: env
	$(RUN) python -m pip install --quiet --no-deps --no-build-isolation --editable .
	$(RUN) R CMD INSTALL rpkg

demo: env
	$(RUN) python demo/demo.py
	$(RUN) Rscript -e 'pkgload::load_all("rpkg", export_all = FALSE, helpers = FALSE, attach_testthat = FALSE, quiet = TRUE); source("demo/demo.R")'

test: env
	$(RUN) python -m pytest
	$(RUN) Rscript -e 'testthat::test_local("rpkg", reporter = "check")'

lint: env
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	$(RUN) Rscript -e 'pkgload::load_all("rpkg", quiet = TRUE); found <- lapply(c("rpkg", "demo", "benchmarks", "vignettes"), lintr::lint_dir); invisible(lapply(found, print)); quit(status = sum(lengths(found)) > 0)'

# Runs every Python and R code block of the README and docs/.
docs: env
	$(RUN) python .ci/run_examples.py README.md docs/*.md

vignettes: env
	$(RUN) python -m vignettes.render $(ARGS)

packages: env
	$(RUN) bash .ci/check_packages

benchmarks: env
	@test -n "$(DATA)" || { echo "Name a folder of data sets: make benchmarks DATA=folder"; exit 1; }
	"$(CONDA)" install --yes --quiet --prefix "$(ENV)" --channel conda-forge r-glmnet r-gglasso
	$(RUN) python -m pip install --quiet lassonet
	$(RUN) python -m benchmarks.accuracy "$(DATA)"
	$(RUN) python -m benchmarks.speed "$(DATA)"
