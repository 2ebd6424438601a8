"""The emulated arm64 machine: what is downloaded for it, what is built for it, and how it boots."""
