/* Turns a LaserScan and a goal into a velocity command, for a TurtleBot3.
 *
 *     robust-nav export ppo-turtlebot3 --out robot
 *     gcc -std=c99 -O2 -Irobot -c examples/laser_scan.c robot/controller.c
 *
 * Call controller_reset for each new goal, and drive every 0.1 s. The constants are those in the
 * comment of controller.h.
 */
#include <math.h>

#include "controller.h"

#define BEAMS 64
#define TURN 6.2831853f
#define MIN_RANGE 0.12f
#define MAX_RANGE 3.5f
#define MAX_SPEED 0.22f
#define MAX_TURN_RATE 2.84f

typedef struct { float linear, angular; } twist;

/* The scan covers a full circle. The goal is in the robot's frame: x ahead and y to the left. */
twist drive(controller_state *state, const float *ranges, int count, float angle_min,
            float goal_x, float goal_y, twist odometry) {
    float observation[CONTROLLER_OBSERVATIONS], action[CONTROLLER_ACTIONS];
    for (int beam = 0; beam < BEAMS; beam++) {
        float turns = (float)beam / BEAMS - 0.5f - angle_min / TURN;
        float range = ranges[lroundf((turns - floorf(turns)) * count) % count];
        if (range == 0 || isnan(range)) range = MAX_RANGE; /* Drivers mean "no echo" by these. */
        observation[beam] = fminf(fmaxf(range, MIN_RANGE), MAX_RANGE) / MAX_RANGE;
    }
    observation[BEAMS] = fminf(hypotf(goal_x, goal_y) / 10, 1);
    observation[BEAMS + 1] = cosf(atan2f(goal_y, goal_x));
    observation[BEAMS + 2] = sinf(atan2f(goal_y, goal_x));
    observation[BEAMS + 3] = odometry.linear / MAX_SPEED;
    observation[BEAMS + 4] = odometry.angular / MAX_TURN_RATE;
    controller_act(state, observation, 0, action);
    return (twist){action[0] * MAX_SPEED, action[1] * MAX_TURN_RATE};
}
