# The files that the report's page embeds, and the checks of all JavaScript.

$(BUILD)/obj/report/page/page.o: $(wildcard report/page/*)

# Debian installs ESLint's modules in these folders, which only Debian's own Node.js searches by default.
ESLINT := NODE_PATH=/usr/share/nodejs:/usr/lib/nodejs eslint
SCRIPT_PROJECTS = $(wildcard $(addsuffix tsconfig.json,$(sort $(dir $(filter %.js %.ts,$(FILES))))))

.PHONY: lint-scripts
lint: lint-scripts
lint-scripts: | $(AFTER_DEPS)
	@$(call on,$(ESLINT) --format unix --max-warnings 0,$(filter %.js,$(FILES)))
	@for project in $(SCRIPT_PROJECTS); do tsc --project $$project || exit; done

RING_TRACE := $(BUILD)/bench/ring_trace

$(RING_TRACE): $(BUILD)/obj/bench/programs/ring_trace.o
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $< -lotf2 -o $@

TEST_PROGRAMS += $(RING_TRACE)
bench: $(RING_TRACE)
