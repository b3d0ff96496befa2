"""DPC-VQA: a small residual head that fits a base score to people's labels."""
