"""The programs that language-model reading is measured against."""
