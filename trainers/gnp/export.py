"""A network as C, with its SARSA."""

from trainers.c_source import RANDOM, CSource, literal, table
from trainers.fitness import Interface
from trainers.gnp.controller import JUDGMENT_TIME, PROCESSING_TIME, STEP_TIME, TINY, NetworkPolicy

_SUB_NODE = """
/* A judgment compares the sensor `channel` with `value`. A processing node sets that action. */
typedef struct {
    float value, first_q;
    uint32_t channel;
    uint16_t next, otherwise;
} sub_node;

"""
_CHOOSE = """
/* Epsilon-greedy, with ties to the first. */
static uint32_t choose(controller_state *state) {
    uint32_t first = state->node * WAYS, best = first;
    state->key = state->key * 6364136223846793005u + 1442695040888963407u;
    if ((int64_t)(state->key >> 32) < EPSILON)
        return first + (uint32_t)((state->key >> 16 & 0xFFFF) * WAYS >> 16);
    for (uint32_t other = first + 1; other < first + WAYS; other++)
        if (state->q[other] > state->q[best]) best = other;
    return best;
}
"""
_RESET = """
    for (uint32_t i = 0; i < COUNT; i++) state->q[i] = SUB_NODES[i].first_q;
    for (int i = 0; i < CONTROLLER_ACTIONS; i++) state->action[i] = IDLE[i];
    state->key = first_key(seed);
    state->last = COUNT - WAYS; /* This is the start node. */
    state->node = SUB_NODES[state->last].next;
"""
_ACT = f"""
    for (int time = 0; time < {STEP_TIME}; reward = 0) {{
        uint32_t chosen = choose(state);
        const sub_node *sub = &SUB_NODES[chosen];
        float q = state->q[state->last];
        q += ALPHA * (reward + GAMMA * state->q[chosen] - q);
        state->q[state->last] = fabsf(q) > {literal(TINY)} ? q : 0;
        state->last = chosen;
        if ((int32_t)state->node < JUDGMENTS) {{
            state->node = observation[sub->channel] < sub->value ? sub->otherwise : sub->next;
            time += {JUDGMENT_TIME};
        }} else {{
            state->action[sub->channel] = sub->value;
            state->node = sub->next;
            time += {PROCESSING_TIME};
        }}
    }}
    for (int i = 0; i < CONTROLLER_ACTIONS; i++) action[i] = state->action[i];
"""


def network_source(policy: NetworkPolicy, ports: Interface) -> CSource:
    params, subs = policy.controller.params, policy.controller.genomes[0]
    constants = f"""#define COUNT {len(subs)}u /* of sub nodes */
#define WAYS {params.sub_nodes}u /* the sub nodes of one node */
#define JUDGMENTS {params.judgments} /* These nodes come first. */
#define ALPHA {literal(params.alpha)}
#define GAMMA {literal(params.gamma)}
#define EPSILON {params.exploring} /* in units of 2^-32 */
"""
    state = f"""
        uint64_t key;
        uint32_t node, last; /* the next node to run, and the sub node that ran last */
        float q[{len(subs)}], action[CONTROLLER_ACTIONS];
    """
    tables = table("sub_node", "SUB_NODES", subs.tolist()) + table("float", "IDLE", ports.idle)
    note = " ".join(
        [
            "It learns from the reward by SARSA. A robot that cannot work one out gives 0."
            if params.alpha
            else "It ignores the reward.",
            "The seed decides its random choices." if params.exploring else "It ignores the seed.",
        ]
    )
    definitions = constants + _SUB_NODE + tables + RANDOM + _CHOOSE
    return CSource(ports.sensors, len(ports.idle), state, definitions, _RESET, _ACT, note)
