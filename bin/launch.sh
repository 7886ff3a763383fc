# shellcheck shell=bash
# Shared by bin/freshet and e2e/bench, which set $root.
# shellcheck disable=SC2154

# Builds a module, and those it needs, if a source is newer than its last build.
build_if_stale() {
  local stamp=$root/$1/target/classpath.txt log=$root/target/build.log
  local sources=("$root/pom.xml" "$root/$1/pom.xml" "$root/$1/src/main") module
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

# launch MODULE MAIN_CLASS [ARGUMENT...], in a checkout or in an unpacked release.
launch() {
  local module=$1 main=$2 options classpath plugins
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
  # Without this, glibc keeps much of what RocksDB's many threads have freed.
  export MALLOC_ARENA_MAX=${MALLOC_ARENA_MAX:-2}
  # Iceberg's sink passes its results through Kryo, which reflects on these packages.
  exec "${JAVA_HOME:+$JAVA_HOME/bin/}java" -Xmx1536m -XX:+UseParallelGC -Dfile.encoding=UTF-8 \
    --add-opens=java.base/java.{nio,util,lang}=ALL-UNNAMED \
    -Dlog4j.configurationFile=freshet-log4j2.properties ${options[@]+"${options[@]}"} \
    -cp "$classpath${FRESHET_CLASSPATH:+:$FRESHET_CLASSPATH}" "$main" "$@"
}
