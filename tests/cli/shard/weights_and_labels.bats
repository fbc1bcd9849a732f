#!/usr/bin/env bats
# convoy shard: --weight, --weight-file and --labels, for tables, arrays and sparse rows

load ../helpers/fixtures
load ../helpers/tables

# with_numpy CODE
with_numpy() {
  "$CONVOY_PYTHON" -c "import numpy as np; $1"
}

@test "a column of weights is no feature, and keeps all its digits" {
  table t.csv x,Weight,y 1,0.1234567890123,a 2,0,b 3,1e-60,a
  shards t.csv --label y --weight weight
  says 'Weight: weight'
  describes data '.columns == ["x"] and .weight_statistics.max == [0.1234567890123]'
  shards t.csv --label y
  says 'Weight: number .*pass --weight'
  refuses 2 '"Weight" is given to both --weight and --numeric' convoy shard t.csv --weight 2 --numeric 2 -o out
}

@test "a bad weight is named with its row and a cure, or skipped" {
  for case in '-0.5/is negative' '/is missing' 'NaN/is missing' 'inf/not a finite number' 'high/not a finite number'; do
    table t.csv x,w,y 1,1,a "2,${case%/*},b" 3,2,b
    refuses 1 "t.csv, line 3: the weight .*${case#*/}" convoy shard t.csv --label y --weight w -o out
    shards t.csv --label y --weight w --skip-bad
    stores x,y,w 1,a,1 3,b,2
  done
  with_numpy 'np.savez("a.npz", x=np.eye(3), w=[1, -2, 1]); np.save("w.npy", [1, 1, np.inf])'
  refuses 1 'a.npz, array "w", sample 2: the weight -2 is negative' convoy shard a.npz --weight w -o out
  says 'hint: .*Monte Carlo'
  refuses 1 'w.npy, sample 3: the weight inf' convoy shard a.npz --weight-file w.npy -o out
  table zeros.csv x,w 1,0 2,0
  refuses 1 'every sample has a weight of 0' convoy shard zeros.csv --weight w -o out
}

@test "--weight-file takes an array, a list or a table, for every kind of input" {
  table t.csv id,x 7,1.5 8,2.5 9,3.5
  table t.svm '0 1:1' '1 2:1' '0 1:2'
  table w.txt weight 0.5 2 3
  table w.csv id,energy,sample_weight 7,10,0.5 8,20,2 9,30,3
  with_numpy 'w = [0.5, 2, 3]; np.save("a.npy", np.eye(3)); np.save("w.npy", w); np.savez("w.npz", v=[1, 1, 1], w=w)
np.savez("sparse.npz", format=b"csr", shape=[3, 2], data=[1.0, 2, 3], indices=[0, 1, 0], indptr=[0, 1, 2, 3])'
  for input in t.csv t.svm a.npy sparse.npz; do
    for file in w.txt w.csv w.npy 'w.npz --weight w'; do
      # shellcheck disable=SC2086
      shards $input --weight-file $file
      describes data '.weight_statistics | .min == [0.5] and .max == [3]'
    done
  done
  shards t.csv --weight-file - <w.npy
  stores x,weight 1.5,0.5 2.5,2 3.5,3
  shards t.csv t.csv --weight-file w.txt --weight-file w.npy
  refuses 1 'w.npy has 3 weights, but the inputs up to t.csv have 6' convoy shard t.csv t.csv --weight-file w.npy -o out
  refuses 1 'a.npy has the shape \[3, 3\], and a sample has one weight' convoy shard t.csv --weight-file a.npy -o out
  refuses 2 'several arrays that could be the weights' convoy shard t.csv --weight-file w.npz -o out
  sed -i 's/^8,/6,/' w.csv
  refuses 1 'w.csv, line 3 has "6" in the column "id"' convoy shard t.csv --weight-file w.csv -o out
}

@test "--like takes the weights if they are there" {
  table t.csv x,w,y 1,0.5,a 2,2,b
  convoy shard t.csv --label y --weight w -o first
  shards t.csv --like first
  stores x,y,w 1,a,0.5 2,b,2
  shards t.csv --like first --drop w
  stores x,y 1,a 2,b
  table new.csv x 5 6
  shards new.csv --like first
  stores x 5 6

  table bare.csv 0.5,1,a,7 2,2,b,9
  table fewer.csv 1,7 2,9
  convoy shard bare.csv --no-header --label 3 --weight 1 -o bare
  shards fewer.csv --like bare
  stores 2,4 1,7 2,9

  with_numpy 'np.savez("a.npz", x=[1.0, 2], w=[3, 4]); np.savez("new.npz", x=[5.0, 6])'
  convoy shard a.npz --weight w -o arrays
  shards a.npz --like arrays
  describes data '.input_statistics.max == [2] and .weight_statistics.max == [4]'
  shards new.npz --like arrays
  describes data '.weight_statistics == null'
}

@test "columns of labels keep their order, however 0 and 1 are spelled" {
  table t.csv x,z,a 1,1,no 2,0.0,Yes 3,TRUE,true 4,false,0
  shards t.csv --labels z,a
  stores x,z,a 1,1,0 2,0,1 3,1,1 4,0,0
  cp -r data first
  shards t.csv --like first
  stores x,z,a 1,1,0 2,0,1 3,1,1 4,0,0
  shards t.csv --labels a --drop z
  stores x,a 1,0 2,1 3,1 4,0
  table some.csv x,z 1,1
  refuses 1 'only some of the targets z, a' convoy shard some.csv --like first -o out
  table bad.csv x,z,a 1,1,0 2,2,0
  refuses 1 'bad.csv, line 3: the label "z" is "2", and not 0 or 1' convoy shard bad.csv --labels z,a -o out
  table gap.csv x,z,a 1,1,0 2,1,
  refuses 1 'gap.csv, line 3: the label "a" is missing' convoy shard gap.csv --labels z,a -o out
  refuses 2 '--label and --labels cannot go together' convoy shard t.csv --label z --labels a -o out
}

@test "a column of names gives sorted labels, and an empty cell gives none" {
  table t.csv x,tags '1,dog;cat' 2, '3,Dog ; ant;' '4,dog;dog'
  shards t.csv --labels tags
  stores x,ant,cat,dog 1,0,1,1 2,0,0,0 3,1,0,1 4,0,0,1
  cp -r data first
  table new.csv tags,x CAT,5 ,6
  shards new.csv --like first
  stores x,ant,cat,dog 5,0,1,0 6,0,0,0
  table other.csv x,tags '5,cat;emu'
  shards other.csv --like first
  says 'none of these labels.*emu'
  table bars.csv x,tags '1,cat|dog' 2,cat
  shards bars.csv --labels tags
  says 'if "cat\|dog" is several, put ; between them'
  table none.csv x,tags 1, 2,
  refuses 1 'no sample has a label' convoy shard none.csv --labels tags -o out
}

@test "arrays give labels as 0 and 1 or as names" {
  with_numpy 'y = np.array([[1, 0], [1, 1], [0, 0]], bool)
np.savez("a.npz", x=[[1], [2], [3]], y=y, p=y[:, 0], q=y[:, 1] * 1.0, tags=["b", "b;a", ""], n=y * 2)'
  shards a.npz --array x --labels y
  stores 1,y.1,y.2 1,1,0 2,1,1 3,0,0
  cp -r data first
  shards a.npz --array x --like first
  diff -r first data
  shards a.npz --array x --labels q,p
  stores 1,q,p 1,0,1 2,1,1 3,0,0
  shards a.npz --array x --labels tags
  stores 1,a,b 1,0,1 2,1,1 3,0,0
  refuses 1 '"n", sample 1: the label "n.1" is 2' convoy shard a.npz --array x --labels n -o out
  refuses 1 '"y", label 2: .*not a single 1' convoy shard a.npz --array x --label y -o out
  says 'hint: .*use --labels'
}

@test "a --label-file of 0 and 1 that is not one-hot has several labels" {
  table t.csv x 1.5 2.5 3.5
  table y.csv id,b,a 1,1,0 2,1,1 3,0,0
  table tags.txt tags b 'b;a' a
  with_numpy 'np.save("y.npy", [[1, 0], [1, 1], [0, 0]]); np.save("hot.npy", [[1, 0], [0, 1], [0, 1]])
nearly = np.eye(7)[np.arange(101) % 7]; nearly[50] = 0; np.save("nearly.npy", nearly)'
  shards t.csv --label-file y.npy
  says 'not one-hot, so a sample may have several labels'
  stores x,0,1 1.5,1,0 2.5,1,1 3.5,0,0
  shards t.csv --label-file y.csv
  stores x,b,a 1.5,1,0 2.5,1,1 3.5,0,0
  cp -r data first
  shards t.csv --label-file hot.npy --like first
  stores x,b,a 1.5,1,0 2.5,0,1 3.5,0,1
  shards t.csv --label-file hot.npy --labels p,q
  stores x,p,q 1.5,1,0 2.5,0,1 3.5,0,1
  shards t.csv --label-file tags.txt --labels tags
  stores x,a,b 1.5,0,1 2.5,1,1 3.5,1,0
  refuses 1 'nearly.npy, label 51: .*not a single 1' convoy shard x.npy --label-file nearly.npy -o out
}

@test "a LIBSVM line may have several labels, or none" {
  table t.svm '10,3 2:0.5' ' 1:1' '3 1:2' '2, 3 1:1 2:1' '2,10'
  shards t.svm
  says 'line 1 has several labels'
  describes data '.samples == 5 and (.labels | to_entries | map([.key, .value])) == [["2", 2], ["3", 3], ["10", 2]]'
  cp -r data first
  table single.svm '3 1:1' '2:1'
  shards single.svm --like first
  describes data '.labels == {"2": 0, "3": 1, "10": 0}'
  refuses 1 'line 2: it has no label' convoy shard single.svm -o out
  shards single.svm --labels topics
  describes data '.samples == 2 and .labels == {"3": 1}'
  refuses 1 'line 1: it has several labels, and not one number' convoy shard t.svm --regress y -o out
}

@test "the events of a list of pixels may have weights and labels" {
  table hits.csv event,row,col,value,tags,w '0,0,0,1,a;b,0.5' 1,1,1,2,b,3 '0,1,0,3,a;b,0.5'
  shards hits.csv --coordinates 2x2 --labels tags --weight w
  describes data '.samples == 2 and .labels == {a: 1, b: 2} and .weight_statistics.mean == [1.75]'
  table w.txt 2 4
  table y.txt p q
  shards hits.csv --coordinates 2x2 --drop tags,w --label-file y.txt --weight-file w.txt
  describes data '.classes == {p: 1, q: 1} and .weight_statistics.mean == [3]'
  with_numpy 'np.savez("a.npz", hits=[[0, 0, 0, 1], [1, 1, 1, 2], [1, 0, 1, 2]], y=[[1, 1], [0, 1]], w=[1, 4])'
  shards a.npz --coordinates 2x2 --labels y --weight w
  describes data '.labels == {"y.1": 1, "y.2": 2} and .weight_statistics.mean == [2.5]'
  sed -i 's/,3$/,-3/' hits.csv
  refuses 1 'hits.csv, event 1: the weight -3' convoy shard hits.csv --coordinates 2x2 --weight w -o out
}

@test "JSON Lines and records give weights and labels as CSV does" {
  table t.csv x,a,b,w 1.5,1,0,0.25 2.5,1,1,4
  table t.jsonl '{"x": 1.5, "a": true, "b": 0, "w": 0.25}' '{"x": 2.5, "a": true, "b": 1, "w": 4}'
  with_numpy 'np.save("t.npy", np.genfromtxt("t.csv", delimiter=",", names=True))'
  for file in t.csv t.jsonl t.npy; do
    shards $file --labels a,b --weight w
    stores x,a,b,w 1.5,1,0,0.25 2.5,1,1,4
  done
}

@test "a table cannot be its own file of targets or weights" {
  table t.csv x,weight,y,a,b 1,1,0,0,1 2,2,1,1,1 3,1,0,0,0
  ln -s t.csv link.csv
  for roles in '--label-file t.csv --labels a,b' '--label-file link.csv --label y' '--label-file t.csv' \
    '--regress-file ./t.csv --regress y' '--label y --weight-file t.csv' '--weight-file t.csv --weight weight'; do
    # shellcheck disable=SC2086
    refuses 2 't.csv is both an input and the --[a-z]*-file' convoy shard t.csv $roles -o out
    says 'hint: leave out --[a-z]*-file, and name'
  done
}
