/* The jobs of measure.c, on Lua. Its functions stay on the stack, which is the quickest way to call them. */

#include <lauxlib.h>
#include <lualib.h>

typedef lua_State Instance;

enum { ADD = 1, PRICE, CONVERT };

static const char PROGRAM[] = "local rate = ...\n"
                              "return function(a, b) return a + b end,\n"
                              "  function(cents, country) return cents * (country == 'DE' and 1.19 or 1.0) end,\n"
                              "  function(cents) return cents * rate() end";

static int rate(lua_State *state) {
    lua_pushnumber(state, 1.25);
    return 1;
}

static Instance *open_instance(void) {
    lua_State *state = luaL_newstate();
    luaL_openlibs(state);
    return state;
}

static void load_program(Instance *state) {
    if (luaL_loadstring(state, PROGRAM)) abort();
    lua_pushcfunction(state, rate);
    lua_call(state, 1, 3);
}

static void close_instance(Instance *state) { lua_close(state); }

static double finish_call(Instance *state, int arguments) {
    if (lua_pcall(state, arguments, 1, 0)) abort();
    double result = lua_tonumber(state, -1);
    lua_pop(state, 1);
    return result;
}

static double add(Instance *state, long number) {
    lua_pushvalue(state, ADD);
    lua_pushinteger(state, number);
    lua_pushinteger(state, 1);
    return finish_call(state, 2);
}

static double price(Instance *state, long cents) {
    lua_pushvalue(state, PRICE);
    lua_pushinteger(state, cents);
    lua_pushstring(state, "DE");
    return finish_call(state, 2);
}

static double convert(Instance *state, long cents) {
    lua_pushvalue(state, CONVERT);
    lua_pushinteger(state, cents);
    return finish_call(state, 1);
}
