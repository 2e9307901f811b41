"""The worked examples, installed as `mdpplan.data` so that `mdpplan generate` can write them out."""
