"""Build the native library, the wheels and the sdist, and inspect them."""
