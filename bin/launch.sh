# shellcheck shell=bash
# Shared by bin/freshet and e2e/bench, which set $root.
# shellcheck disable=SC2154

# Builds a module, and those it needs, if a source is newer than its last build.
build_if_stale() {
  local stamp=$root/$1/target/classpath.txt log=$root/target/build.log
  local sources=("$root/pom.xml" "$root/$1/pom.xml" "$root/$1/src/main" "$root/flink-planner/src") module
  for module in flink-planner operators connectors planner-extensions jobs; do
    sources+=("$root/$module/pom.xml" "$root/$module/src/main")
  done
  if [[ -f $stamp && -z $(find "${sources[@]}" -newer "$stamp" -print -quit) ]] &&
    grep -qF "$root/operators/target/" "$stamp"; then
    return
  fi
  if ! command -v mvn >/dev/null; then
    echo "Freshet needs Maven to build itself, and mvn is not on the PATH." >&2
    exit 1
  fi
  echo "Building Freshet..." >&2
  mkdir -p "$root/target"
  if ! (cd "$root" && mvn -B package -DskipTests -pl "$1" -am) >"$log" 2>&1 </dev/null; then
    grep -m 10 ERROR "$log" >&2 || true
    echo "The build failed. Its log is $log." >&2
    exit 1
  fi
  touch "$stamp"
}

# Prints a name that changes with the JVM and with any jar of the class path.
class_archive_key() {
  local jars
  IFS=: read -r -a jars <<<"$classpath"
  [[ -f $root/pom.xml ]] || jars=("$root"/lib/*.jar)
  jars+=("$(command -v "$java")")
  { stat -L -c '%n %s %Y' "${jars[@]}" || stat -L -f '%N %z %m' "${jars[@]}"; } | cksum | tr ' ' -
}

# make_class_archive ARCHIVE CLASS_LIST waits until the JVM that writes the list has ended.
make_class_archive() {
  local archive=$1 list=$2 cache=${1%/*}
  trap '' HUP
  while kill -0 $$; do sleep 1; done
  # What an interrupted run has left, its lock included.
  find "$cache" -name '*.lock' -mmin +10 -exec rm -rf {} +
  find "$cache" -name '*.classes' -mtime +7 -delete
  # A run that planned no query, such as --help, has loaded too little.
  if [[ ! -e $archive ]] && grep -q SqlToRelConverter "$list" && mkdir "$archive.lock"; then
    # A JVM that was killed may have written half of its last line.
    sed '$d' "$list" >"$archive.lock/classes"
    nice "$java" -Xshare:dump -XX:SharedClassListFile="$archive.lock/classes" \
      -XX:SharedArchiveFile="$archive.lock/new" -cp "$classpath" && mv -f "$archive.lock/new" "$archive"
    rm -rf "$archive.lock"
    # shellcheck disable=SC2012
    ls -t "$cache"/*.jsa | tail -n +4 | while read -r old; do rm -f "$old"; done
  fi
  rm -f "$list"
}

# Adds the JVM's options for class data sharing: to use the archive, or to list the classes for one.
share_classes() {
  local cache=${XDG_CACHE_HOME:-${HOME:-}/.cache}/freshet archive
  [[ -n ${XDG_CACHE_HOME:-}${HOME:-} && ${FRESHET_JAVA_OPTS:-} != *[Ss]hare* ]] || return 0
  # An archive is code, so it must be the user's own.
  { mkdir -p "$cache" && [[ -O $cache ]] && archive=$cache/$(class_archive_key).jsa; } 2>/dev/null || return 0
  if [[ -f $archive ]]; then
    # The JVM ignores an archive that does not fit, but would say so on standard output.
    options+=(-XX:SharedArchiveFile="$archive" '-Xlog:cds*=off')
  elif : 2>/dev/null >"$archive.$$.classes"; then
    options+=(-XX:DumpLoadedClassList="$archive.$$.classes")
    # Under a redirection of the caller's, this would inherit the copy that Bash keeps of the stream,
    # and a program that reads Freshet's output to its end would wait for ever.
    (set +e && make_class_archive "$archive" "$archive.$$.classes") </dev/null &>/dev/null &
  fi
}

# launch MODULE MAIN_CLASS [ARGUMENT...], in a checkout or in an unpacked release.
launch() {
  local module=$1 main=$2 java=${JAVA_HOME:+$JAVA_HOME/bin/}java options classpath plugins
  shift 2
  if [[ -f $root/pom.xml ]]; then
    build_if_stale "$module"
    classpath=$root/$module/target/freshet-$module.jar:$(cat "$root/$module/target/classpath.txt")
    plugins=$root/jobs/target/plugins
  else
    classpath="$root/lib/*"
    plugins=$root/plugins
  fi
  export FLINK_PLUGINS_DIR=${FLINK_PLUGINS_DIR:-$plugins}
  read -r -a options <<<"${FRESHET_JAVA_OPTS:-}"
  [[ $module != jobs ]] || share_classes
  # Hash tables and sorts jump about in memory, and gain much from large pages.
  if grep -qs '\[madvise\]' /sys/kernel/mm/transparent_hugepage/enabled; then
    options=(-XX:+UseTransparentHugePages ${options[@]+"${options[@]}"})
  fi
  # The rest of the machine's or the container's memory is for RocksDB and Flink's network.
  options=(-XX:MaxRAMPercentage=37.5 "${options[@]}")
  # A benchmark has the heap of a process of 4 GB on any machine.
  [[ $module != e2e ]] || options=(-Xmx1536m "${options[@]}")
  # Without this, glibc keeps much of what RocksDB's many threads have freed.
  export MALLOC_ARENA_MAX=${MALLOC_ARENA_MAX:-2}
  # Iceberg's sink passes its results through Kryo, which reflects on these packages.
  # Flink's network memory is direct memory, whose limit would otherwise be the heap's size.
  exec "$java" -XX:MaxDirectMemorySize=64g -XX:+UseParallelGC -Dfile.encoding=UTF-8 \
    --add-opens=java.base/java.{nio,util,lang}=ALL-UNNAMED \
    -Dlog4j.configurationFile=freshet-log4j2.properties ${options[@]+"${options[@]}"} \
    -cp "$classpath${FRESHET_CLASSPATH:+:$FRESHET_CLASSPATH}" "$main" "$@"
}
