"""Where files and backups are kept: in the data folder, or in a bucket."""
