site_name: qcore
site_description: Write a quantum machine-learning method once, and run it on any device.
strict: true
use_directory_urls: false  # So that the built pages also open from disk; only search needs a server.
exclude_docs: |
  *.py
  __pycache__/
hooks: [docs/reference/commands.py]
extra_css: [manual.css]

theme:
  name: material
  font: false  # The theme's fonts would come from the network.
  features: [content.code.copy, navigation.footer, navigation.sections, navigation.tabs, search.highlight]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., algorithms, plugins/numpy, plugins/cirq, plugins/braket, plugins/dwave]
          options:
            # Docstrings describe several parameters in one entry, and keywords that are passed on.
            docstring_options: {warn_missing_types: false, warn_unknown_params: false}
            docstring_section_style: list
            filters: public
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_root_heading: true
            show_source: false
            show_symbol_type_heading: true

nav:
  - Start:
      - Quick start: index.md
      - interfaces.md
      - from-pennylane.md
      - limits.md
  - Guide:
      - Models:
          - circuits.md
          - noise.md
          - energy-models.md
          - hamiltonians.md
          - openqasm.md
      - Learning:
          - torch.md
          - training.md
          - scikit-learn.md
          - diagnostics.md
          - mitigation.md
      - Your own work:
          - runs.md
          - data.md
          - predict.md
          - notebooks.md
          - cluster.md
  - Devices:
      - Using a device: devices.md
      - hardware.md
      - Each device:
          - numpy: engine.md
          - numpy.reference: devices/reference.md
          - cirq: devices/cirq.md
          - qsim: devices/qsim.md
          - braket.local: devices/braket.md
          - braket.aws: devices/braket-aws.md
          - dwave.simulated: devices/dwave.md
          - dwave.qpu: devices/dwave-qpu.md
      - Your own device:
          - writing-a-backend.md
          - lowering.md
          - conformance.md
  - Algorithms:
      - Overview: algorithms/index.md
      - support.md
      - Supervised:
          - early-exit: algorithms/early-exit.md
          - dropout: algorithms/dropout.md
          - tensor-vqc: algorithms/tensor-vqc.md
          - tensor-regression: algorithms/tensor-regression.md
          - tenqu: algorithms/tenqu.md
          - speech: algorithms/speech.md
          - intents: algorithms/intents.md
      - Generation and optimisation:
          - qgan: algorithms/qgan.md
          - rbm: algorithms/rbm.md
          - recommend: algorithms/recommend.md
          - vqe: algorithms/vqe.md
      - Analysis:
          - diagnose: algorithms/diagnose.md
          - gradient-bounds: algorithms/gradient-bounds.md
          - certify: algorithms/certify.md
  - Speed:
      - performance.md
      - benchmarks.md
  - Reference:
      - reference/commands.md
      - Python:
          - reference/circuits.md
          - reference/observables.md
          - reference/devices.md
          - reference/noise.md
          - reference/energy.md
          - reference/training.md
          - reference/data.md
          - reference/runs.md
          - reference/analysis.md
          - reference/estimators.md
          - reference/algorithms.md
          - reference/backends.md
          - reference/plugins.md
