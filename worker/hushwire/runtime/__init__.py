"""What a long-running process needs: signals, supervision, reloading, the brake, the shadow."""
