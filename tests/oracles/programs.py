"""GP's trees, run by a recursive interpreter."""

ACTIONS = {"move": 0, "left": 1, "right": 2, "isnearer?": 3}


def run(tree):
    """Yields each action, is sent the observation that follows, and returns the tree's value."""
    if isinstance(tree, str):
        bumped, nearer, *_ = yield ACTIONS[tree]
        return {"move": bumped > 0.5, "isnearer?": nearer > 0.5}.get(tree, True)
    name, *tests, then, otherwise = tree
    if name == "if-and":
        holds = (yield from run(tests[0])) and (yield from run(tests[1]))
    elif name == "if-or":
        holds = (yield from run(tests[0])) or (yield from run(tests[1]))
    else:
        holds = not (yield from run(tests[0]))
    return (yield from run(then if holds else otherwise))


def for_ever(tree):
    while True:
        yield from run(tree)


def play(tree, env, seed, options=None):
    """One episode: its (f = 10,000 d + m, steps, success)."""
    program, moves, steps = for_ever(tree), 0, 0
    env.reset(seed=seed, options=options)
    action = next(program)
    while True:
        observation, _, terminated, truncated, _ = env.step(action)
        moves, steps = moves + (action == 0), steps + 1
        if terminated or truncated:
            break
        action = program.send(observation.tolist())
    (x, y, _), (target_x, target_y) = env.unwrapped.pose, env.unwrapped.world.target
    distance = 0 if terminated else ((x - target_x) ** 2 + (y - target_y) ** 2) ** 0.5
    return 10_000 * distance + moves, steps, terminated


def height(tree):
    return 1 if isinstance(tree, str) else 1 + max(map(height, tree[1:]))
