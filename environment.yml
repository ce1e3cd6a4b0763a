# conda env create -f environment.yml && conda activate psybandit && psybandit run
name: psybandit
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - pip:
      - -r requirements.lock
      - -e .
