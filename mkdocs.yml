site_name: fuzzymeasure
site_description: Identify fuzzy measures (capacities) for the Choquet integral.
strict: true
use_directory_urls: false  # so that the built pages also open from disk
exclude_docs: tools/
hooks: [docs/tools/reference.py, docs/tools/repository_links.py]
watch: [fuzzymeasure, examples]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: readthedocs
  highlightjs: false  # Pygments colours the code, so that no page needs the network
  navigation_depth: 2
extra_css: [site.css]

markdown_extensions:
  - tables
  - pymdownx.highlight: {noclasses: true, pygments_style: friendly}
  - pymdownx.superfences
  - toc:
      permalink: true
      # The same anchors as GitHub's, so that one link works in both places.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            extensions: [docs/tools/docstrings.py]
            docstring_style: google
            docstring_options: {warn_missing_types: false}
            docstring_section_style: list
            inherited_members: true
            separate_signature: true
            line_length: 80
            show_attribute_values: false
            show_bases: false
            show_if_no_docstring: true
            show_labels: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false

# docs/tools/reference.py adds the generated pages below "API reference".
nav:
  - Home: index.md
  - Tutorials:
      - tutorials/table.md
      - tutorials/statements.md
      - tutorials/choices.md
      - tutorials/fusion.md
      - tutorials/objective.md
  - Background:
      - concepts.md
      - peers.md
  - Learning from data:
      - learning.md
      - tables.md
      - utilities.md
      - explaining.md
      - choices.md
      - fusion.md
      - choquistic.md
  - Deciding from statements:
      - statements.md
      - recommendations.md
      - decisions.md
  - Problems:
      - problems.md
      - constraints.md
      - several.md
      - extending.md
      - Chosen interactions: interactions.md
      - clusters.md
  - Solving:
      - solvers.md
      - own-solver.md
  - Measures:
      - measures.md
      - families.md
      - Projection: projection.md
      - format.md
  - Measured results:
      - performance.md
      - accuracy.md
  - About:
      - limits.md
      - sources.md
      - contributing.md
  - API reference:
      - Overview: reference.md
