package dev.freshet.connectors.catalog;

import java.util.Arrays;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;

/**
 * The ways in which a catalog turns a request down. They are told by an exception's class name and
 * text, since each client has exceptions of its own and some come from another process.
 */
@Internal
public enum CatalogFault {
  EXPIRED(
      "NotAuthorizedException|ExpiredToken|UnrecognizedClientException|security token included in the request is",
      "Renew the catalog's token, or give it a credential with which Freshet can."),
  FORBIDDEN(
      "\\.ForbiddenException|glue\\.model\\.AccessDeniedException|Service: Glue, Status Code: 403|is not authorized to perform|MetaException.*AccessControlException",
      "Grant that right to the catalog's user."),
  THROTTLED(
      "Unable to process \\(code: 429|\\.ServiceUnavailableException|ThrottlingException|Rate exceeded",
      "The catalog is busy. Try again later, or raise barrier_interval_ms so that views ask less often."),
  INVALID(
      "\\.BadRequestException|Unable to process \\(code: (405|406|422)|glue\\.model\\.InvalidInputException|InvalidObjectException",
      "If it is the name that the catalog forbids, choose one of lower-case letters, digits and underscores.");

  /** A fault, with its object and its fix. It has no cause, which clients would show instead. */
  public static final class Explained extends RuntimeException {
    private final CatalogFault kind;

    private Explained(CatalogFault kind, String message) {
      super(message);
      this.kind = kind;
    }
  }

  @SuppressWarnings("ImmutableEnumChecker") // A pattern never changes.
  private final Pattern signs;

  private final String fix;

  CatalogFault(String signs, String fix) {
    this.signs = Pattern.compile(signs);
    this.fix = fix;
  }

  private static Stream<Throwable> causesOf(Throwable failure) {
    return Stream.iterate(failure, cause -> cause != null, Throwable::getCause).limit(20);
  }

  public static Optional<CatalogFault> of(Throwable failure) {
    return causesOf(failure)
        .flatMap(
            cause ->
                cause instanceof Explained known
                    ? Stream.of(known.kind)
                    : shownBy(cause.toString()).stream())
        .findFirst();
  }

  /** From an exception's class name, a colon and its message. */
  public static Optional<CatalogFault> shownBy(String exception) {
    return Arrays.stream(values()).filter(kind -> kind.signs.matcher(exception).find()).findFirst();
  }

  /** Whether the catalog will never do what was asked, so that another way is worth a try. */
  public static boolean isRefusal(Throwable failure) {
    return failure instanceof UnsupportedOperationException
        || failure instanceof IllegalArgumentException
        || of(failure).filter(kind -> kind == FORBIDDEN || kind == INVALID).isPresent();
  }

  /** Empty after such a refusal. */
  public static <T> Optional<T> unlessRefused(Supplier<T> call) {
    try {
      return Optional.of(call.get());
    } catch (RuntimeException e) {
      if (!isRefusal(e)) {
        throw e;
      }
      return Optional.empty();
    }
  }

  /** The first line of the catalog's own words, and the fix. */
  public String explain(String message) {
    return message
            .lines()
            .findFirst()
            .orElse("")
            .replaceFirst(" \\(Service: .*", "")
            .replaceFirst("\\.$", "")
        + ". "
        + fix;
  }

  /** Makes a request, such as {@code load table db.t}, whose faults then name it. */
  public static <T> T asking(String request, Supplier<T> call) {
    try {
      return call.get();
    } catch (Explained e) {
      throw e;
    } catch (RuntimeException e) {
      CatalogFault kind = of(e).orElseThrow(() -> e);
      Throwable innermost = causesOf(e).reduce((outer, inner) -> inner).orElse(e);
      throw new Explained(
          kind,
          "the catalog refused to "
              + request
              + ": "
              + kind.explain(String.valueOf(innermost.getMessage())));
    }
  }
}
