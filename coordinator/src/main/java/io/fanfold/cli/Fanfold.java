package io.fanfold.cli;

import io.fanfold.error.FanfoldException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Locale;
import java.util.TimeZone;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.AutoComplete;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.ScopeType;

@Command(
        name = "fanfold",
        scope = ScopeType.INHERIT,
        mixinStandardHelpOptions = true,
        versionProvider = Fanfold.Version.class,
        usageHelpWidth = 110,
        description = "Serves tables that are spread over many PostgreSQL servers as one database.",
        exitCodeListHeading = "%nExit codes:%n",
        exitCodeList = {"0:Done", "1:Failed, or found something wrong", "2:Wrong usage"},
        footer = "%nEvery flag is also FANFOLD_<FLAG> in the environment, as in FANFOLD_REFERENCE_URL.",
        subcommands = {
            DemoCommand.class,
            LocalCommand.class,
            MigrateCommand.class,
            ServeCommand.class,
            WorkerCommand.class,
            AdoptCommand.class,
            ShardCommand.class,
            StatusCommand.class,
            ReferenceCommand.class,
            ExportCommand.class,
            MetadataCommand.class,
            AutoComplete.GenerateCompletion.class
        })
public final class Fanfold {
    static final Path DEFAULT_FOLDER = Path.of(".fanfold");

    /** What Kubernetes puts into FANFOLD_PORT in every pod, if the namespace has a Service named fanfold. */
    private static final Pattern SERVICE_LINK = Pattern.compile("(tcp|udp|sctp)://.+:\\d+");

    private Fanfold() {}

    public static void main(String[] arguments) {
        // The driver prints times in the JVM's zone.
        TimeZone.setDefault(TimeZone.getTimeZone("UTC"));
        System.exit(commandLine().execute(arguments));
    }

    public static CommandLine commandLine() {
        return new CommandLine(new Fanfold())
                .setCaseInsensitiveEnumValuesAllowed(true)
                .setExpandAtFiles(false)
                .setDefaultValueProvider(Fanfold::fromEnvironment)
                .registerConverter(Duration.class, Fanfold::duration)
                .setExecutionExceptionHandler((failure, command, parsed) -> {
                    if (!(failure instanceof FanfoldException known)) {
                        throw failure;
                    }
                    command.getErr().println("fanfold: " + known.describe());
                    return 1;
                });
    }

    private static @Nullable String fromEnvironment(ArgSpec argument) {
        if (!(argument instanceof OptionSpec option) || option.usageHelp() || option.versionHelp()) {
            return null;
        }
        String value = System.getenv(
                "FANFOLD_" + option.longestName().substring(2).replace('-', '_').toUpperCase(Locale.ROOT));
        if (value == null
                || value.isEmpty()
                || (option.longestName().equals("--port")
                        && SERVICE_LINK.matcher(value).matches())) {
            return null;
        }
        // Picocli would expand ${...} in a default.
        return value.replace("${", "$${");
    }

    static Duration duration(String text) {
        Matcher parts = Pattern.compile("(\\d{1,9})(ms|s|m|h|)").matcher(text);
        if (!parts.matches()) {
            throw new CommandLine.TypeConversionException(
                    "'" + text + "' is not a duration such as 500ms, 30s, 5m or 24h");
        }
        long count = Long.parseLong(parts.group(1));
        return switch (parts.group(2)) {
            case "ms" -> Duration.ofMillis(count);
            case "m" -> Duration.ofMinutes(count);
            case "h" -> Duration.ofHours(count);
            default -> Duration.ofSeconds(count);
        };
    }

    static final class Version implements CommandLine.IVersionProvider {
        @Override
        public String[] getVersion() {
            return new String[] {"fanfold " + Fanfold.class.getPackage().getImplementationVersion()};
        }
    }
}
