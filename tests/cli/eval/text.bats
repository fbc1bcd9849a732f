#!/usr/bin/env bats
# convoy train and eval on text, with small networks whose answers NumPy gives

# shellcheck disable=SC2154  # `run` sets output and stderr
load ../helpers/fixtures
load ../helpers/tables
load ../helpers/texts

with_reviews() {
  convoy shard reviews.csv --text review --label liked --id name --tokenizer words -q -o reviews
  table long.csv review,liked 'very very very very very very very very very very good,yes' bad,no
  convoy shard long.csv --like reviews --no-shuffle -q -o long
}

with_story() {
  convoy shard story.txt --tokenizer bytes --context 24 --split train=0.8,val=0.2 -q -o story
}

@test "a classifier learns, is fitted to the length of each data set, and predicts texts without labels" {
  with_reviews
  succeeds convoy train --data reviews --val long --model bag.txtpb --epochs 30 --batch-size 16 --lr 0.05 -o run
  succeeds convoy eval run/model.safetensors --data reviews --json
  holds '.accuracy == 1'
  describes run/model.safetensors '.preprocessing.text == ["review"] and .preprocessing.max_length == 16'
  cut -d, -f1 long.csv | convoy shard - --like run -o - >new.shard
  convoy inspect new.shard --npy ids.npy
  succeeds convoy eval run/model.safetensors --data new.shard --predictions answers.csv
  texts bag run/model.safetensors ids.npy answers.csv
  succeeds convoy eval run --data new.shard --layer embed --npy embedded.npy --json
  holds '.shape == [2, 8, 13]'
  convoy shard reviews.csv --text review --regress stars --tokenizer run -o stars
  succeeds convoy train --data stars --val stars --model run --epochs 30 --batch-size 16 --lr 0.05 --json -o tuned
  holds '.val.r2 > 0.9'
}

@test "next tokens are scored by token, to the same bits on any number of ranks" {
  with_story
  succeeds convoy train --data story/train --val story/val --model bigram.txtpb --epochs 10 --batch-size 8 --lr 0.05 \
    --monitor perplexity -o run
  [[ $stderr == *perplexity* ]]
  logged run '[.[].val.perplexity | values] | last < first and last < 10'
  succeeds convoy plot run -o curves.svg
  grep -q perplexity curves.svg
  printf 'the film was dull, and the plot was very bad' | convoy shard - --like run -o - >new.shard
  convoy inspect new.shard --npy ids.npy
  convoy eval run/model.safetensors --data new.shard --predictions each.csv --json >scores.json
  convoy eval run/model.safetensors --data new.shard --npy logits.npy
  texts bigram run/model.safetensors ids.npy each.csv scores.json logits.npy
  convoy eval run --data story/train --predictions one.csv --json >one.json
  mpi 3 convoy eval run --data story/train --predictions three.csv --json >three.json
  diff one.csv three.csv
  diff one.json three.json
}

@test "a model of next tokens scores each text by itself, if the texts have no labels" {
  with_story
  convoy train --data story/train --model bigram.txtpb --steps 1 -q -o run
  table t.csv name,t a,good b,x
  convoy shard t.csv --text t --id name --tokenizer run -o - | convoy eval run --data - --predictions each.csv
  [[ $(cat each.csv) == $'id,tokens,loss,perplexity\na,4,'*$'\nb,1,,' ]]
}

@test "a head may be wider than the vocabulary, and positions limit the length" {
  with_story
  sed 's/dense {}/dense { outputs: 300 }/' attention.txtpb >wide.txtpb
  convoy train --data story/train --model wide.txtpb --steps 1 -q -o run
  succeeds convoy train --data story/train --val story/val --model run --steps 1 -o again
  succeeds convoy eval again --data story/val --npy logits.npy
  says 'float32 \[[0-9]+, 300, 24\]'
  convoy shard story.txt --like run --context 25 -o longer
  refuses 1 'does not fit longer: .*positions for 24 tokens' convoy eval run --data longer
  says 'hint: .*--context'
  fails 1 'positions for 24 tokens' convoy train --data story/train --val longer --model wide.txtpb -o out
  sed 's/width: 8/categories: 200 width: 8/' bigram.txtpb >narrow.txtpb
  fails 1 'has 200 rows, but the tokenizer has 257' convoy train --data story/train --model narrow.txtpb -o out
}

@test "a run on text resumes to the same model, and its models are merged and swept" {
  with_story
  train=(train --data story/train --val story/val --model attention.txtpb --steps 6 --batch-size 8)
  convoy "${train[@]}" -q -o whole
  one_step convoy "${train[@]}" -o paused
  succeeds mpi 2 convoy train --resume -o paused
  cmp whole/model.safetensors paused/model.safetensors
  printf 'the film' | convoy shard - --like whole -o short
  convoy train --data short --model whole --steps 1 -q -o tuned
  succeeds convoy merge-weights {whole,tuned}/model.safetensors --greedy story/val --monitor perplexity -o soup.safetensors
  succeeds convoy shard story.txt --like soup.safetensors -o again
  succeeds convoy sweep -o search --param lr=0.001 --param lr=0.03 -- "${train[@]}" --monitor perplexity
  describes search .finished
}

@test "shards of another tokenizer, other presets and options for images are refused" {
  with_reviews
  convoy train --data reviews --model bag.txtpb --steps 1 -q -o run
  convoy shard reviews.csv --text review --label liked --tokenizer bytes -q -o other
  train=(convoy train --data reviews --model bag.txtpb -o out)
  refuses 1 'other was made with another tokenizer' convoy eval run --data other
  fails 1 'another tokenizer' "${train[@]}" --val other
  fails 1 'another tokenizer' convoy train --data other --model bag.txtpb --init run -o out
  refuses 1 'but the model takes texts' convoy eval run --data "$BATS_SUITE_TMPDIR/files/rows"
  refuses 1 'reviews has texts' convoy eval "$BATS_SUITE_TMPDIR/files/run" --data reviews
  for preset in mlp cnn; do
    fails 2 "$preset does not take text" convoy train --data reviews --model $preset -o out
    says 'hint: .*transformer:.*--model DIR'
  done
  fails 2 '--augment is for images' "${train[@]}" --augment hflip
  fails 2 '--patch needs' "${train[@]}" --patch 4
  fails 2 '--image-size is for images' "${train[@]}" --image-size 4
  fails 2 '--target input does not go with text' "${train[@]}" --target input
  fails 2 '--normalize does not go with text' "${train[@]}" --normalize unit
  with_story
  fails 2 '--class-weights does not fit' convoy train --data story/train --model bigram.txtpb --class-weights balanced -o out
  fails 2 '--loss mse does not fit' convoy train --data story/train --model bigram.txtpb --loss mse -o out
}
