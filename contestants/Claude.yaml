# The large model of docs/results.md: a hosted Claude model by Anthropic, whose exact name we do not know.
# Its replies are model-written, one prompt to a conversation, and are in Claude/replies. Its temperature was
# not ours to set. The replies are filed under a hash of their prompts, so a changed setting asks anew.
name: Claude
llm: {backend: batch, model: Claude, folder: Claude}
modes: [Zero-Shot, Meta-Informed, Names-Hidden]
seeds: 3
supports: null
reasoning_characters: 2000
shuffle_seeds: 1
ridge: {ks: [0, 1, 10, 100], support_sets: 20, targets_per_set: 3}
