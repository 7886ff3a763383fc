package dev.freshet.planner.statement;

import java.util.Collection;
import java.util.Comparator;
import java.util.Locale;
import org.apache.commons.text.similarity.LevenshteinDistance;
import org.apache.flink.annotation.Internal;

/** Suggests what a mistyped name was meant to be. */
@Internal
public final class Spelling {
  private Spelling() {}

  public static String nearest(String typed, Collection<String> known) {
    return known.stream().min(Comparator.comparingInt(name -> distance(typed, name))).orElseThrow();
  }

  /** A sentence with a space before it, or nothing if no name is near enough to be meant. */
  public static String hint(String typed, Collection<String> known) {
    String name = nearest(typed, known);
    return distance(typed, name) <= Math.max(2, typed.length() / 3)
        ? " Did you mean " + name + "?"
        : "";
  }

  public static int distance(String typed, String name) {
    return LevenshteinDistance.getDefaultInstance()
        .apply(typed.toLowerCase(Locale.ROOT), name.toLowerCase(Locale.ROOT));
  }
}
