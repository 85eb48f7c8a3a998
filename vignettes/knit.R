# Knits NAME.Rmd of the working folder to Markdown. render.py calls this.

arguments <- as.list(commandArgs(trailingOnly = TRUE))
names(arguments) <- c("name", "package", "source", "versions")
pkgload::load_all(arguments$package, export_all = FALSE, helpers = FALSE, quiet = TRUE)

# The vignettes' text quotes Python's results as f-strings, and shows its tables as Markdown.
f <- function(text) reticulate::py_eval(paste0('f"""', text, '"""'))
show_table <- function(table) {
  columns <- reticulate::py_eval(paste0("(", table, ").astype(str).to_dict('list')"))
  knitr::kable(data.frame(columns, check.names = FALSE))
}

reticulate::py_run_string("
import matplotlib, pandas
matplotlib.rcParams['figure.constrained_layout.use'] = True
pandas.set_option('display.width', 110, 'display.max_columns', 20, 'display.precision', 3)
")
options(width = 110)

markdown <- rmarkdown::github_document(html_preview = FALSE, pandoc_args = "--columns=100")
markdown$knitr$opts_chunk[c("fig.path", "fig.width", "fig.height", "dpi", "comment")] <-
  list(sprintf("figures/%s/", arguments$name), 7, 4, 90, "")

page <- paste0(arguments$name, ".Rmd")
record <- "
## Versions

`python -m vignettes.render %s` wrote this page from [its source](%s), on %s with %s and R %s.
Other versions or processors may round differently, which can change a selection.
"
text <- sprintf(
  record, arguments$name, arguments$source, R.version$arch, arguments$versions, getRversion()
)
cat(text, file = page, append = TRUE)
rmarkdown::render(page, markdown, envir = new.env(), quiet = TRUE)
