package io.fanfold.schema;

import static java.util.stream.Collectors.toSet;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import com.fasterxml.jackson.dataformat.yaml.YAMLParser;
import io.fanfold.database.Session;
import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;

/** What {@code fanfold.yaml} says about the tables. */
public record Layout(
        Set<String> sharded,
        Set<String> reference,
        Set<String> unmanaged,
        Map<String, String> parents,
        Set<String> uniquePerShard,
        Set<String> shardLocal) {
    public static final String FILE = "fanfold.yaml";
    private static final List<String> KEYS =
            List.of("sharded", "reference", "unmanaged", "parent", "unique_per_shard", "shard_local");
    private static final YAMLMapper YAML = YAMLMapper.builder()
            .enable(DeserializationFeature.FAIL_ON_READING_DUP_TREE_KEY, DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
            .enable(YAMLParser.Feature.PARSE_BOOLEAN_LIKE_WORDS_AS_STRINGS)
            .build();

    public static Layout parse(String yaml) {
        JsonNode document;
        try {
            document = YAML.readTree(yaml);
        } catch (JsonProcessingException e) {
            String line =
                    e.getLocation() == null ? "" : " at line " + e.getLocation().getLineNr();
            throw refusal("is not valid YAML" + line)
                    .withDetails(e.getOriginalMessage().strip());
        }
        if (!document.isObject()) {
            throw refusal("must list the tables, as in \"sharded: [my_table]\"");
        }
        Map<String, JsonNode> sections = new HashMap<>();
        for (Map.Entry<String, JsonNode> section : document.properties()) {
            String key = section.getKey().toLowerCase(Locale.ROOT);
            if (!KEYS.contains(key) || sections.put(key, section.getValue()) != null) {
                throw refusal("has an unknown or repeated key \"" + section.getKey() + "\"")
                        .withHint("Its keys are " + String.join(", ", KEYS) + ".");
            }
        }
        Map<String, String> parents = new TreeMap<>();
        JsonNode parent = sections.get("parent");
        if (parent != null && !parent.isNull() && !parent.isObject()) {
            throw refusal("must give \"parent\" as pairs, as in \"parent: {child_table: parent_table}\"");
        } else if (parent != null) {
            parent.properties().forEach(pair -> parents.put(pair.getKey(), name("parent", pair.getValue())));
        }
        return new Layout(
                names(sections, "sharded"),
                names(sections, "reference"),
                names(sections, "unmanaged"),
                parents,
                names(sections, "unique_per_shard"),
                names(sections, "shard_local"));
    }

    /** This layout with each name spelled as its table is, where just one table differs from it only by letter case. */
    public Layout spelledAs(Collection<String> tables) {
        UnaryOperator<String> spell = name -> {
            String bare = name.replace("\"", "").replaceFirst("^public\\.", "");
            List<String> alike = tables.stream().filter(bare::equalsIgnoreCase).toList();
            return tables.contains(name) ? name : alike.size() == 1 ? alike.get(0) : bare;
        };
        UnaryOperator<Set<String>> spellAll =
                names -> names.stream().map(spell).collect(Collectors.toCollection(TreeSet::new));
        Map<String, String> spelledParents = new TreeMap<>();
        parents.forEach((child, parent) -> spelledParents.put(spell.apply(child), spell.apply(parent)));
        return new Layout(
                spellAll.apply(sharded),
                spellAll.apply(reference),
                spellAll.apply(unmanaged),
                spelledParents,
                uniquePerShard,
                shardLocal);
    }

    /** This layout with the tables and parents that a catalog has, whatever they are called here. */
    public Layout serving(Catalog catalog) {
        Map<String, String> known = new TreeMap<>();
        catalog.sharded()
                .forEach(table ->
                        Optional.ofNullable(table.parent()).ifPresent(parent -> known.put(table.name(), parent)));
        return new Layout(
                catalog.sharded().stream().map(Table::name).collect(toSet()),
                catalog.reference().stream().map(Table::name).collect(toSet()),
                unmanaged,
                known,
                uniquePerShard,
                shardLocal);
    }

    /** Whether {@code shard_local} lists this function or policy, with or without its schema or its arguments. */
    public boolean vouchesFor(String schema, String name) {
        return shardLocal.stream()
                .map(listed -> listed.replace("\"", "").replaceFirst("\\s*\\(.*", ""))
                .anyMatch(listed -> listed.equalsIgnoreCase(name) || listed.equalsIgnoreCase(schema + "." + name));
    }

    /** The text that the last migration stored in the session's database. */
    public static Optional<String> storedText(Session session) {
        return session.texts("SELECT content FROM _fanfold.schema_files WHERE name = ?", FILE).stream()
                .findFirst();
    }

    public static Layout stored(Session session) {
        return parse(storedText(session).orElse("{}"));
    }

    public static void store(Session session, String text) {
        session.update(
                "INSERT INTO _fanfold.schema_files VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET content = excluded.content",
                FILE,
                text);
    }

    private static Set<String> names(Map<String, JsonNode> sections, String key) {
        JsonNode section = sections.get(key);
        Set<String> names = new TreeSet<>();
        if (section != null && !section.isNull()) {
            (section.isArray() ? section : List.of(section)).forEach(item -> names.add(name(key, item)));
        }
        return names;
    }

    private static String name(String key, JsonNode item) {
        if (!item.isTextual()) {
            throw refusal("has " + item + " under \"" + key + "\", which is not a name");
        }
        return item.asText().strip();
    }

    private static FanfoldException refusal(String reason) {
        return ErrorCode.SCHEMA_REFUSED.error(FILE + " " + reason);
    }
}
