"""Other tools' files: k6, Locust, datasheets and tables of loads."""
