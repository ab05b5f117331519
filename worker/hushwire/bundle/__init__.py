"""The file format of a bundle: its manifest, migrations, checksums and pointers."""
