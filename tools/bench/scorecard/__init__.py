"""mxc's speed against its targets, each a ratio to the fastest peer.

rows        what is measured, and the targets
rig         the models, their inputs and mxc's compiled files, for one run of the script
rivals      the peers' configurations
contest     latency against the fastest of them; `start_up` and `stream` are the other rows
sections    further tables, of mxc against itself
results     the figures, their verdicts, and the JSON file
report      as Markdown; `chart` draws them
"""
