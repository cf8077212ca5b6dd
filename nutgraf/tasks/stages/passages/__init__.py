"""The stages that passage selection adds to the pipeline, and the headline stage."""
