import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Generates {@code ForgivingParser} from Flink's grammar and {@code Forgiving.jj}. JavaCC has no
 * inheritance, so this provides it: where both define a production {@code X}, Flink's is renamed to
 * {@code FlinkX}, which ours may call.
 *
 * <p>The arguments are Flink's grammar, ours, and the folder of generated sources.
 */
final class Generate {
  private static final Pattern PRODUCTION =
      Pattern.compile("^\\w[\\w<>, ]* (\\w+)\\([^()]*\\)\\s*:", Pattern.MULTILINE);
  private static final String MEMBERS_END = "// End of the members.";

  public static void main(String[] arguments) throws Exception {
    String[] ours = Files.readString(Path.of(arguments[1])).split(MEMBERS_END, 2);
    String grammar =
        Files.readString(Path.of(arguments[0]))
            .replace("FlinkSqlParserImpl", "ForgivingParser")
            .replace("import com.google.", "import org.apache.flink.calcite.shaded.com.google.");
    for (Matcher own = PRODUCTION.matcher(ours[1]); own.find(); ) {
      grammar =
          grammar.replaceFirst(
              "(?m)^(\\w[\\w<>, ]* )" + own.group(1) + "\\(", "$1Flink" + own.group(1) + "(");
    }
    // Of two tokens that match the same text, the one defined first wins.
    int classEnd = grammar.lastIndexOf('}', grammar.indexOf("PARSER_END"));
    int headerEnd = grammar.indexOf('\n', grammar.indexOf("PARSER_END"));
    grammar =
        grammar.substring(0, classEnd)
            + ours[0]
            + grammar.substring(classEnd, headerEnd)
            + ours[1]
            + grammar.substring(headerEnd);

    Path folder =
        Files.createDirectories(Path.of(arguments[2], "org/apache/flink/sql/parser/impl"));
    Path merged = folder.resolve("ForgivingParser.jj");
    Path done = folder.resolve("generated-from.txt");
    if (Files.exists(done) && Files.readString(done).equals(grammar)) {
      return;
    }
    Files.writeString(merged, grammar);
    String[] options = {"-OUTPUT_DIRECTORY=" + folder, "-JDK_VERSION=1.5", merged.toString()};
    if (org.javacc.parser.Main.mainProgram(options) != 0) {
      System.exit(1);
    }
    // Flink's jar has these, and its syntax trees throw its own ParseException.
    for (String shared : List.of("ParseException", "SimpleCharStream", "Token", "TokenMgrError")) {
      Files.delete(folder.resolve(shared + ".java"));
    }
    Files.move(merged, done, java.nio.file.StandardCopyOption.REPLACE_EXISTING);
  }
}
