# conda env create -f environment.yml && conda activate metablend && make all
#
# make installs the versions of constraints.txt into this environment while it is active: jupyterlab,
# papermill, numpy, scipy, pandas, matplotlib, seaborn, catboost, lightgbm, xgboost, scikit-learn, openai
# and the rest. They come from pip, so that both routes give the same results, and because HEBO must be
# installed without its own pins, which this file cannot express. vLLM has an environment of its own.
name: metablend
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - make
  - llvm-openmp # LightGBM and XGBoost need it on macOS
