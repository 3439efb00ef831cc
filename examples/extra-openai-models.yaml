# For the `llm` command. Copy this file to the folder that `dirname "$(llm logs path)"` prints, then:
#   llm -m citeprobe-repair 'Cite "Attention Is All You Need".'
- model_id: citeprobe
  model_name: HuggingFaceTB/SmolLM2-1.7B-Instruct
  api_base: http://127.0.0.1:8000/v1
- model_id: citeprobe-repair
  model_name: HuggingFaceTB/SmolLM2-1.7B-Instruct+repair
  api_base: http://127.0.0.1:8000/v1
