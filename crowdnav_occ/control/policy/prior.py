"""The weights that a new policy gives the outlook: it shuns closeness and likes progress before it has learned."""

# In the order of the outlook's rows. Those between the two start with no weight.
PRIOR = {
    "people_to_0.25_s": -6.0,
    "people_to_0.5_s": -6.0,
    "people_to_1_s": -5.0,
    "people_to_1.5_s": -3.0,
    "people_to_2.25_s": -1.5,
    "people_to_3_s": -0.7,
    "obstacles_to_0.5_s": -6.0,
    "obstacles_to_1_s": -3.0,
    "obstacles_to_1.75_s": -0.7,
    "crowding": -2.0,
    "early_progress": 2.0,
    "late_progress": 2.0,
    "change_of_intent": -1.0,
    "share_of_top_speed": 0.0,
    "cost_to_escape_at_0.5_s": -2.0,
    "cost_to_escape_at_1_s": -3.0,
    "cost_to_escape_at_1.5_s": -1.0,
    "cost_to_go_at_0.75_s": -4.0,
    "cost_to_go_at_1.5_s": -2.0,
}
MANNERS_PRIOR = {
    "personal_space": -1.0,
    "wrong_side": -1.0,
    "cutting_through": -2.0,
    "brushing_to_0.75_s": -4.0,
    "brushing_to_1.5_s": -2.0,
    "brushing_to_3_s": -0.5,
    "detour_personal_space": -1.0,
    "detour_wrong_side": -1.0,
    "detour_cutting_through": -2.0,
    "detour_brushing": -0.5,
    "turning": -1.5,
}
