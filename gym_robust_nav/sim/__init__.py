"""All the physics, as compiled functions over plain arrays. It knows nothing of Gymnasium."""
