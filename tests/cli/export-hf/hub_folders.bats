#!/usr/bin/env bats
# Hugging Face folders, in and out. Their numbers are tested against transformers, in tests/pytorch.

load ../helpers/fixtures

setup_file() {
  mkdir "$BATS_FILE_TMPDIR/files"
  cd "$BATS_FILE_TMPDIR/files" || return
  "$CONVOY_PYTHON" "$REPO/tests/cli/helpers/hub_folders.py"
  convoy shard pictures -q -o pets
  convoy shard reviews.csv --text review --label verdict --tokenizer bert -q -o reviews
}

setup() {
  cp -r "$BATS_FILE_TMPDIR/files" "$BATS_TEST_TMPDIR/work"
  cd "$BATS_TEST_TMPDIR/work" || return
}

# changed FOLDER FILE FILTER: a copy of the folder as `other`, with jq's filter applied to FILE.json.
changed() {
  rm -rf other
  cp -r "$1" other
  jq "$3" "$1/$2.json" >"other/$2.json"
}

# same_outputs DATA MODEL MODEL
same_outputs() {
  convoy eval "$2" --data "$1" -q --npy one.npy --force >/dev/null
  convoy eval "$3" --data "$1" -q --npy two.npy --force >/dev/null
  cmp one.npy two.npy
}

# refuses_model STATUS REGEX MODEL [DATA]
refuses_model() {
  refuses "$1" "$2" convoy train --data "${4:-pets}" --model "$3" --lr 0 -o out
}

@test "a folder of images trains with no other option, and its export is the same model" {
  succeeds convoy train --data pets --model vit --epochs 2 -o out
  says '--lr is 2e-05, the default for a pretrained transformer'
  grep -qx 'lr = 2e-05' out/config.toml
  describes out/model.safetensors '.classes == ["dog", "cat"] and .input_shape == [3, 8, 8]'
  succeeds convoy export-hf out --output tuned --json
  holds '.class == "ViTForImageClassification" and .tensors == 24'
  lists tuned config.json model.safetensors preprocessor_config.json
  jq -e '.image_mean == [0.4, 0.5, 0.6] and .size == 8' tuned/preprocessor_config.json
  same_outputs pets out tuned
  describes tuned '.kind == "hub" and .family == "ViT" and .outputs == ["dog", "cat"]'
}

@test "a text model gets a head, and keeps its folder through resuming, more training and merging" {
  one_step convoy train --data reviews --model bert --epochs 3 -o out
  says 'bert has no head for this task, so these layers are made anew for 2 classes: head.hidden, head.out'
  says 'not used: cls.predictions.bias'
  convoy train --data reviews --model bert --epochs 3 -o whole
  mv bert gone
  convoy export-hf out/resume.safetensors -o early
  mpi 2 convoy train --resume -o out
  cmp {out,whole}/model.safetensors
  succeeds convoy train --data reviews --model out --epochs 2 -o more
  says '--lr is 2e-05'
  convoy merge-weights more --last 2 -o - | tee mean.safetensors | convoy export-hf - -o tuned
  cmp {gone,tuned}/tokenizer.json
  jq -e '.id2label == {"0": "bad", "1": "good"} and .architectures == ["BertForSequenceClassification"]' tuned/config.json
  same_outputs reviews mean.safetensors tuned
}

@test "--init replaces the folder's weights, and --image-size resizes the positions of a later run" {
  convoy train --data pets --model vit --lr 0.1 --steps 2 -o first
  convoy train --data pets --model vit --init first --lr 0 --steps 1 -o second
  same_outputs pets first second
  convoy train --data pets --model second --image-size 12 --steps 1 -o third
  convoy export-hf third -o tuned
  describes tuned '.input_shape == [3, 12, 12]'
}

@test "a stored head is kept only for its own classes, and a guess at their order is said" {
  changed vit config '.id2label = {"0": "dog", "1": "fox"}'
  refuses 1 'the head of other predicts 2 classes \(dog, fox\), but the data has' convoy eval other --data pets
  succeeds convoy train --data pets --model other --steps 1 -o out
  says 'a head for other targets, so these layers are made anew for 2 classes: head.out$'

  changed vit config '.id2label = {"0": "LABEL_0", "1": "LABEL_1"}'
  succeeds convoy eval other --data pets
  says 'does not name its outputs, so they are taken as: cat, dog'

  mv pictures/dog pictures/0
  mv pictures/cat pictures/1
  convoy shard pictures -o numbered
  succeeds convoy eval vit --data numbered --json
  says 'taken as the places, from 0, of the outputs of vit: dog, cat'
  holds "(.loss - $(convoy eval vit --data pets --json | jq .loss) | fabs) < 1e-6"

  changed vit config '.architectures = ["ViTForMaskedImageModeling"]'
  refuses 1 'other has no trained head' convoy eval other --data pets
}

@test "eval labels new data with a folder's head, and takes embeddings from a folder without one" {
  convoy shard pictures/cat -o new
  succeeds convoy eval vit --data new --predictions -
  [[ $output == *p_dog,p_cat* ]]
  refuses 1 'bert has no trained head' convoy eval bert --data reviews
  refuses 1 'bert has no trained head' convoy eval bert --data reviews --npy out.npy --layer head.activation
  convoy shard reviews.csv --text review --tokenizer bert -o plain
  for data in reviews plain; do
    succeeds convoy eval bert --data $data --npy $data.npy --layer pool --json
    holds '.shape == [20, 8]'
  done
}

@test "a setting that is not implemented is refused by name, and a harmless one is not" {
  changed vit config '.model_type = "swin"'
  refuses_model 1 'other/config.json: convoy does not know the family "swin"' other
  says 'hint: the families are bert, dinov2, distilbert, gpt2, llama, resnet, roberta, vit, and timm'
  describes other '.kind == "weights"'
  changed vit config '.quantization_config = {"bits": 4}'
  refuses_model 1 '"quantization_config" is \{"bits":4\}, and convoy does not implement' other
  changed vit config '.hidden_act = "quick_gelu"'
  refuses_model 1 '"hidden_act" is "quick_gelu", and convoy implements only' other
  changed vit config '.num_attention_heads = 3'
  refuses_model 1 '"num_attention_heads" is 3, but must be a divisor' other
  changed bert config '.position_embedding_type = "relative_key"'
  refuses_model 1 '"position_embedding_type" is "relative_key"' other reviews
  changed vit preprocessor_config '.resample = 1'
  refuses_model 1 'other/preprocessor_config.json: "resample" is 1' other
  changed vit preprocessor_config '.do_flip_channel_order = true'
  refuses_model 1 '"do_flip_channel_order" is true' other
  changed vit config '. + {"use_cache": true, "_name_or_path": "x", "pruned_heads": {}, "future": null}'
  same_outputs pets vit other
}

@test "weights that are absent, pickled, pointers or of another size each get their cure" {
  changed vit config '.intermediate_size = 16'
  refuses_model 1 'intermediate.dense.weight" is \[8, 8\] in other/model.safetensors, but config.json makes it \[16, 8\]' other
  changed vit config '.num_hidden_layers = 2'
  refuses_model 1 'lacks the tensor "vit.encoder.layer.1.layernorm_before.weight"' other

  printf 'version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n' >other/model.safetensors
  refuses_model 1 'only a Git LFS pointer' other
  ln -sf ../../blobs/0 other/model.safetensors
  refuses_model 1 'is a link that leads nowhere' other
  rm other/model.safetensors
  refuses_model 1 'has neither model.safetensors nor' other
  touch other/pytorch_model.bin
  refuses_model 1 'only as a pickled PyTorch checkpoint' other
  says 'hint: convert it in Python: .*save_file'
  echo '{"weight_map": {"a": "model-00001-of-00002.safetensors"}}' >other/model.safetensors.index.json
  refuses_model 1 'needs the part "model-00001-of-00002.safetensors", which is missing' other

  for name in bert-base-uncased google/vit-base-patch16-224; do
    refuses_model 1 "cannot open $name" $name
    says "hf download $name --local-dir DIR"
  done
  rm vit/preprocessor_config.json
  refuses_model 2 'has no preprocessor_config.json' vit
  succeeds convoy eval vit --data pets --normalize unit
}

@test "data that a folder cannot take is refused" {
  refuses_model 1 'vit takes images alone' vit reviews
  refuses_model 1 'bert takes text alone' bert pets
  changed bert tokenizer '.model.vocab.good = 5 | .model.vocab.bad = 4'
  refuses_model 1 'reviews was made with another tokenizer' other reviews
  convoy shard reviews.csv --text review --tokenizer bert --context 8 -o story
  refuses_model 1 'BERT cannot predict next tokens' bert story
}

@test "export-hf refuses other models, and never writes over a file" {
  convoy train --data pets --model linear --image-size 8 --steps 1 -o plain
  refuses 1 'was not trained from a Hugging Face folder' convoy export-hf plain/model.safetensors -o deep/tuned
  refuses 2 'is a Hugging Face folder already' convoy export-hf vit -o tuned
  convoy train --data pets --model vit --steps 1 -o out
  for taken in vit out reviews.csv; do
    refuses 1 'already exists, and is not an empty folder' convoy export-hf out -o $taken
  done
  refuses 2 'cannot go to a pipe' convoy export-hf out -o -
  mkdir empty
  succeeds convoy export-hf out -o empty/
  lists empty config.json model.safetensors preprocessor_config.json
}

@test "merge-weights makes a folder of folders, and runs from one folder merge whatever their seeds" {
  for seed in 1 2; do
    convoy train --data reviews --model bert --seed $seed --steps 1 -o run$seed
    convoy export-hf run$seed -o tuned$seed
  done
  convoy merge-weights run{1,2}/model.safetensors -o mean.safetensors
  succeeds convoy merge-weights tuned1 tuned2 -o mean
  lists mean config.json model.safetensors tokenizer.json tokenizer_config.json
  same_outputs reviews mean.safetensors mean
  refuses 1 'already exists' convoy merge-weights tuned1 tuned2 -o mean --force
  succeeds convoy merge-weights tuned1 tuned2 -o weights.safetensors
  cmp weights.safetensors mean/model.safetensors
  changed tuned2 config '.id2label = {"0": "good", "1": "bad"}'
  refuses 1 'have a different "id2label"' convoy merge-weights tuned1 other -o mixed
  changed tuned2 config '.hidden_act = "relu"'
  refuses 1 'have different networks' convoy merge-weights tuned1 other -o mixed
  changed tuned2 tokenizer '.model.vocab += {"good": 5, "bad": 4}'
  refuses 1 'have different tokenizers' convoy merge-weights tuned1 other -o mixed
  changed vit preprocessor_config '.image_mean = 0.1'
  refuses 1 'scalings of images' convoy merge-weights vit other -o mixed
}

@test "a head that is tuned on the numbers of its classes keeps their names" {
  mv pictures/dog pictures/0
  mv pictures/cat pictures/1
  convoy shard pictures -q -o numbered
  convoy train --data numbered --model vit --steps 1 -q -o run
  succeeds convoy export-hf run -o tuned
  jq -e '.id2label == {"0": "dog", "1": "cat"}' tuned/config.json
}

@test "a new head learns standardised numbers, unless --normalize none says otherwise" {
  printf '%s\n' review,price 'good film,9000' 'bad film,1000' >prices.csv
  convoy shard prices.csv --text review --regress price --tokenizer bert -q -o prices
  convoy train --data prices --model bert --steps 1 -q --json -o scaled | jq -e '.loss < 100'
  convoy train --data prices --model bert --steps 1 --normalize none -q --json -o plain | jq -e '.loss > 1e6'
}

@test "a folder where it cannot go gets the way that works" {
  refuses 1 'is a Hugging Face folder' convoy export-onnx bert -o bert.onnx
  says 'convoy train --model bert'
  refuses 1 'is a Hugging Face folder' convoy merge-weights vit vit --greedy pets -o soup
  says 'convoy train --model vit'
  refuses 2 'is a Hugging Face folder' convoy train --data pets --model vit --init vit -o run
  says 'give it as --model'
  refuses 2 'is a Hugging Face folder' convoy shard reviews.csv --like bert -o data
  says '--text COLUMN --tokenizer bert'
  refuses 1 'no such file' convoy shard reviews.csv --text review --tokenizer google-bert/bert -o data
  says 'hf download google-bert/bert'
  echo '[]' >bert/modules.json
  refuses 1 'sentence-transformers' convoy eval bert --data reviews --layer pool --npy pooled.npy
}

@test "pairs of texts for a model of single ones get a warning" {
  printf '%s\n' one,two,verdict 'good,film,good' 'bad,film,bad' >pairs.csv
  convoy shard pairs.csv --text one --text two --label verdict --tokenizer bert -q -o pairs
  convoy train --data reviews --model bert --steps 1 -q -o run
  succeeds convoy eval run --data pairs
  says 'has pairs of texts, but the model was trained on single texts'
}

@test "a sweep notices that its folder's settings have changed" {
  sweep=(convoy sweep -o search --trials 2 --param 'lr=1e-4..1e-3:log')
  exits 75 "${sweep[@]}" --time-limit 0.001s -- train --data pets --val pets --model vit --steps 2
  jq '.image_mean = 0.1' vit/preprocessor_config.json >settings.json
  mv settings.json vit/preprocessor_config.json
  fails 2 '--model vit had the fingerprint' convoy work search
}
